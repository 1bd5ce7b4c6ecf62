"""A passkey in software, and the browser's part in answering a prompt."""

import base64
import hashlib
import json
import os

import cbor2
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from django.test import Client
from webauthn.helpers import bytes_to_base64url as encoded

from reviewer.accounts.people import issue_link
from runs.actors import CONSOLE
from tests.support.cast import Panel

PRESENT, VERIFIED, ATTESTED = 0x01, 0x04, 0x40


class Authenticator:
    """Its sign counter stays 0, as that of a synced passkey does, so only the server can stop a replay."""

    def __init__(self, origin="http://localhost"):
        self.key, self.id = ec.generate_private_key(ec.SECP256R1()), os.urandom(16)
        self.origin, self.flags = origin, PRESENT | VERIFIED

    def answer(self, prompt):
        """The header that goes with the form when it is sent again."""
        ceremony, options = prompt["ceremony"], prompt["options"]
        client = json.dumps({"type": f"webauthn.{ceremony}", "challenge": options["challenge"], "origin": self.origin})
        party = hashlib.sha256((options.get("rpId") or options["rp"]["id"]).encode()).digest()
        parts = self._assert(party, client.encode()) if ceremony == "get" else self._attest(party)
        response = {name: encoded(value) for name, value in {"clientDataJSON": client.encode(), **parts}.items()}
        answer = {"ticket": prompt["ticket"], "id": encoded(self.id), "response": response}
        return {f"X-Passkey-{ceremony}": json.dumps(answer)}

    def post(self, client, path, data=None, headers=None):
        """Posts, answers one prompt, and posts again."""
        prompt = client.post(path, data, headers=headers)
        assert prompt.status_code == 428, prompt.content
        return client.post(path, data, headers={**(headers or {}), **self.answer(prompt.json())})

    def for_devtools(self):
        """The same passkey, for Chromium's virtual authenticator."""
        private = self.key.private_bytes(Encoding.DER, PrivateFormat.PKCS8, NoEncryption())
        secrets = {"credentialId": self.id, "privateKey": private, "userHandle": b"user"}
        named = {name: base64.b64encode(value).decode() for name, value in secrets.items()}
        return {**named, "rpId": "localhost", "isResidentCredential": True, "signCount": 0}

    def _assert(self, party, client):
        data = party + bytes([self.flags]) + bytes(4)
        signature = self.key.sign(data + hashlib.sha256(client).digest(), ec.ECDSA(hashes.SHA256()))
        return {"authenticatorData": data, "signature": signature}

    def _attest(self, party):
        point = self.key.public_key().public_numbers()
        cose = cbor2.dumps({1: 2, 3: -7, -1: 1, -2: point.x.to_bytes(32), -3: point.y.to_bytes(32)})
        data = party + bytes([self.flags | ATTESTED]) + bytes(4 + 16) + len(self.id).to_bytes(2) + self.id + cose
        return {"attestationObject": cbor2.dumps({"fmt": "none", "attStmt": {}, "authData": data})}


def stranger():
    return Client(SERVER_NAME="localhost")


def enrol(user, link=None):
    device = Authenticator()
    assert device.post(stranger(), link or issue_link(CONSOLE, user), {"passkey": ""}).status_code == 302
    return device


class Signer(Panel):
    """A signed-in user with an enrolled passkey."""

    def __init__(self, user):
        self.user, self.device = user, enrol(user)
        super().__init__(user)

    def sign(self, path, data=None):
        return self.device.post(self, path, data)


def decision(action, choice="resume"):
    """The path and the form that answer a hold."""
    return f"/actions/{action.pk}/decide/", {"choice": choice, "digest": action.digest}
