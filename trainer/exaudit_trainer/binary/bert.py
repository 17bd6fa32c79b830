"""Any Hugging Face encoder, under the paper's head of three layers."""

import json
import os

import safetensors.torch
import torch
from torch import Tensor, nn

from exaudit.errors import InvalidInput
from exaudit.model.bundle import Bundle
from exaudit_trainer.common.encoder_export import load_tokenizer

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
import transformers

# A bundle holds the encoder once more in these files, for relevance propagation, which needs gradients.
WEIGHTS = "weights.safetensors"
CONFIG = "config.json"

HEAD_SIZES = (2048, 768)
LONGEST_CHUNK = 512
transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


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
    """Return a classifier on the encoder, its tokenizer's description, and how many pieces a chunk may have.

    No code of the model's own is run.
    """
    try:
        encoder = transformers.AutoModel.from_pretrained(
            name, attn_implementation="eager", dtype=torch.float32, trust_remote_code=False
        )
        tokenizer = load_tokenizer(name)
        # RoBERTa's positions start after its padding's.
        positions = encoder.config.max_position_embeddings - 2 * hasattr(encoder.embeddings, "padding_idx")
        pieces = tokenizer.backend_tokenizer.to_str().encode()
    except (OSError, ValueError, AttributeError) as error:
        raise InvalidInput(
            "ENCODER_NOT_LOADED",
            f"The encoder {name} cannot be loaded ({str(error).partition('.')[0][:120]}); "
            "give --encoder a BERT-like model's folder, or its name on a hub that this machine reaches.",
        ) from None
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise InvalidInput("ENCODER_NOT_LOADED", f"{name} has no vocabulary; add its vocab.txt or tokenizer.json.")
    return BertClassifier(encoder), pieces, min(LONGEST_CHUNK, positions)
