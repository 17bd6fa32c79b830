"""Any Hugging Face encoder, under the paper's head of three layers."""

import json
import os

import safetensors.torch
from torch import Tensor, nn

from exaudit.model.bundle import Bundle
from exaudit_trainer.common.pretrained import load_pretrained

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
import transformers

# A bundle holds the encoder once more in these files, for relevance propagation, which needs gradients.
WEIGHTS = "weights.safetensors"
CONFIG = "config.json"

HEAD_SIZES = (2048, 768)
LONGEST_CHUNK = 512


class BertClassifier(nn.Module):
    def __init__(self, encoder: transformers.PreTrainedModel) -> None:
        super().__init__()
        self.encoder = encoder
        self.head = nn.Sequential(
            nn.Dropout(0.1),
            nn.Linear(encoder.config.hidden_size, HEAD_SIZES[0]),
            nn.ReLU(),
            nn.Linear(*HEAD_SIZES),
            nn.ReLU(),
            nn.Linear(HEAD_SIZES[1], 1),
        )

    def forward(self, ids: Tensor, real: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Return each chunk's logit [B], and its first piece's mean attention [B, T] in the last layer."""
        read = self.encoder(input_ids=ids, attention_mask=real, output_attentions=True)
        return self.head(read.last_hidden_state[:, 0])[:, 0], read.attentions[-1][:, :, 0].mean(dim=1)

    def parts(self) -> dict[str, bytes]:
        """Return the files of a bundle that `of_bundle` reads."""
        config = {name: value for name, value in self.encoder.config.to_dict().items() if not name.startswith("_")}
        weights = {name: weight.cpu().contiguous().clone() for name, weight in self.state_dict().items()}
        return {CONFIG: json.dumps(config, sort_keys=True).encode(), WEIGHTS: safetensors.torch.save(weights)}

    @classmethod
    def of_bundle(cls, bundle: Bundle) -> "BertClassifier":
        config = transformers.AutoConfig.for_model(**json.loads(bundle.read(CONFIG)))
        model = cls(transformers.AutoModel.from_config(config, attn_implementation="eager"))
        model.load_state_dict(safetensors.torch.load(bundle.read(WEIGHTS)))
        return model.eval()


def load_encoder(name: str) -> tuple[BertClassifier, bytes, int]:
    """Return a classifier on the encoder, its tokenizer's description, and how many pieces a chunk may have."""
    pretrained = load_pretrained(name)
    return BertClassifier(pretrained.model), pretrained.pieces, min(LONGEST_CHUNK, pretrained.positions)
