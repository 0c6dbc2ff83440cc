"""The members of an ensemble. Each kind has a file here, and a line in `config.catalogue.VOTERS`."""

from sar_keras.voters.setup import VoterSetup
from sar_keras.voters.voter import EpochVoter, Voter

__all__ = ["EpochVoter", "Voter", "VoterSetup"]
