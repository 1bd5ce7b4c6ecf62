from suites.models import studies
from suites.models.suites import Scenario, Suite
from suites.models.trials import Conversation, ModelCall, Trial
from suites.models.verdicts import ConversationLabel, ConversationVerdict, Judging

__all__ = [
    "Conversation",
    "ConversationLabel",
    "ConversationVerdict",
    "Judging",
    "ModelCall",
    "Scenario",
    "Suite",
    "Trial",
    "studies",
]
