"""A bundle as the model that it holds."""

from exaudit.model.binary.bert import Bert
from exaudit.model.binary.classifier import Classifier
from exaudit.model.binary.infocal import InfoCal
from exaudit.model.blade import Blade
from exaudit.model.bundle import Bundle
from exaudit.settings import Settings

Model = Blade | Classifier


def load_model(bundle: Bundle, settings: Settings) -> Model:
    if bundle.settings.has_exemplars:
        return Blade(bundle, settings)
    return (InfoCal if bundle.settings.method == "infocal" else Bert)(bundle, settings)
