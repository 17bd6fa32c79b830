"""What a frozen encoder adds to a run of multi-BLADE: its vectors for the notes, and its parts of the bundle."""

from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path

import onnx
from onnx import TensorProto, helper, numpy_helper

from exaudit.model.bundle_writer import BundleContent
from exaudit.model.encoder_filters import FILTERS
from exaudit.observability.progress import Progress
from exaudit_trainer.blade.encoder_network import EncodedDataset, EncoderBlade
from exaudit_trainer.blade.graphs import IR_VERSION, OPSET
from exaudit_trainer.common.dataset import Dataset
from exaudit_trainer.common.encoder import FrozenEncoder, StoredVectors
from exaudit_trainer.task.task import Task


@dataclass(frozen=True)
class EncoderInput:
    """The final model and its folds have the same one, so that they encode each note once between them."""

    encoder: FrozenEncoder
    training: Path
    """The training folder, which keeps the vectors."""

    def datasets(
        self, task: Task, train: Dataset, dev: Dataset, progress: Progress
    ) -> tuple[EncodedDataset, EncodedDataset]:
        """Give the datasets their notes' vectors. The reserved notes are encoded too, for the index."""
        texts = [note.text for note in (*task.train, *task.dev, *task.reserved)]
        paths = self.encoder.store(texts, task.choices.preset.tokenizer, self.training, progress).paths
        return (
            EncodedDataset(train.ids, train.gold, StoredVectors(paths[: len(train)])),
            EncodedDataset(dev.ids, dev.gold, StoredVectors(paths[len(train) : len(train) + len(dev)])),
        )

    def sharing(self) -> AbstractContextManager[None]:
        return self.encoder.sharing(self.training)

    def add_to(self, content: BundleContent, network: EncoderBlade) -> BundleContent:
        """Add the encoder, and the network's filters that read it, to the content of a bundle."""
        described = self.encoder.settings.model_copy(update={"filters": len(network.encoder_bias)})
        return replace(
            content,
            settings=content.settings.model_copy(update={"encoder": described}),
            parts={**content.parts, **self.encoder.parts, FILTERS: _filters_graph(network)},
        )


def _filters_graph(network: EncoderBlade) -> bytes:
    """Build the graph from some words' vectors to each filter's output on each, before the ReLU."""
    count, size = network.encoder_weight.shape
    constants = {
        "centre": network.centre,
        "weight": network.encoder_weight * network.scale,
        "bias": network.encoder_bias,
    }
    graph = helper.make_graph(
        nodes=[
            helper.make_node("Sub", ["vectors", "centre"], ["centred"]),
            helper.make_node("Gemm", ["centred", "weight", "bias"], ["outputs"], transB=1),
        ],
        name="encoder_filters",
        inputs=[helper.make_tensor_value_info("vectors", TensorProto.FLOAT, ["words", size])],
        outputs=[helper.make_tensor_value_info("outputs", TensorProto.FLOAT, ["words", count])],
        initializer=[numpy_helper.from_array(value.detach().cpu().numpy(), name) for name, value in constants.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION)
    onnx.checker.check_model(model)
    return bytes(model.SerializeToString())
