"""Remit's library for enforcement points: the trusted code in front of an agent's tools.

An effect runs only on a fresh allow from Commit, at most once, and what became of it is reported.
"""

from remit._client import Client
from remit._errors import ApprovalRequired, ContractMismatch, Denied, Duplicate, NoRun, Refused, RemitError, Unavailable, Withheld
from remit._permit import Permit, current_permit
from remit._reservation import Reservation
from remit._run import Run

__all__ = [
    "ApprovalRequired",
    "Client",
    "ContractMismatch",
    "Denied",
    "Duplicate",
    "NoRun",
    "Permit",
    "Refused",
    "RemitError",
    "Reservation",
    "Run",
    "Unavailable",
    "Withheld",
    "current_permit",
]
