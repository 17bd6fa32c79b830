"""OpenID Connect: the identity provider, its tokens, and the flow by which a person signs in."""
