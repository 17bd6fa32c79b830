# See docs/deployment.md for the secret and the model that this expects.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: exaudit

resources:
  - volumes.yaml
  - inference.yaml
  - audit.yaml
  - worker.yaml
  - console.yaml
  - postgres.yaml
  - qdrant.yaml
  - redis.yaml
  - network-policy.yaml

images:
  # Build deploy/Dockerfile's target `serving`, push it, and give its name here as newName.
  - {name: exaudit-serving, newTag: 0.1.0}

configMapGenerator:
  - name: exaudit
    literals:
      - EXAUDIT_DATABASE_URL=postgresql://exaudit@postgres:5432/exaudit
      - EXAUDIT_QDRANT_URL=http://qdrant
      - EXAUDIT_QDRANT_SHARDS=1
      - EXAUDIT_QDRANT_REPLICAS=1
      - EXAUDIT_REDIS_URL=redis://redis:6379
      - EXAUDIT_INFERENCE_ADDRESS=inference:50051
      # For sign-in with work accounts; see docs/sign-in.md.
      # - EXAUDIT_OIDC_ISSUER=https://login.example.org
      # - EXAUDIT_OIDC_CLIENT_ID=exaudit-console
      # - EXAUDIT_OIDC_AUDIENCE=exaudit
      # - EXAUDIT_OIDC_GROUP_RIGHTS=coders=score,exemplars,review;coding-leads=score,exemplars,review,lead,admin

patches:
  - path: server.patch.yaml
    target: {kind: Deployment}
