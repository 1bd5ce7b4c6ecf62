"""A passkey's assertion, in the form that the ledger keeps. The server and the verifier check it with the same code."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

from runs.text import digest


class BadProof(Exception):
    pass


class Proof(BaseModel):
    """The last four fields are the authenticator's, in base64url."""

    model_config = ConfigDict(frozen=True)

    level: Literal["passkey"] = "passkey"
    nonce: str
    subject: str
    choice: str
    rp_id: str
    origin: str
    credential: str
    client_data: str
    authenticator_data: str
    signature: str

    def check(self, user: int | None, public_key: str, sign_count: int = 0) -> int:
        """Returns the authenticator's new count of signatures."""
        import webauthn

        response = {
            "clientDataJSON": self.client_data,
            "authenticatorData": self.authenticator_data,
            "signature": self.signature,
        }
        try:
            return webauthn.verify_authentication_response(
                credential={
                    "id": self.credential,
                    "rawId": self.credential,
                    "type": "public-key",
                    "response": response,
                },
                expected_challenge=challenge(self.nonce, user, self.subject, self.choice),
                expected_rp_id=self.rp_id,
                expected_origin=self.origin,
                credential_public_key=webauthn.base64url_to_bytes(public_key),
                credential_current_sign_count=sign_count,
                require_user_verification=True,
            ).new_sign_count
        except Exception as error:  # The library lets its parsers' own errors through.
            raise BadProof(str(error)) from error


def challenge(nonce: str, user: int | None, subject: str, choice: str) -> bytes:
    return bytes.fromhex(digest(["pausegate", nonce, user, subject, choice]))


def passkey_subject(user: int, credential: str, public_key: str) -> str:
    """What an enrolled passkey signs to add another."""
    return digest(["passkey", user, credential, public_key])
