"""Which clients may read: those whose certificate the config lists."""

import logging
from contextlib import suppress
from pathlib import Path

from asyncua.crypto.uacrypto import der_from_x509, x509_from_der
from cryptography import x509

from lagwatch.runtime.certificates import fingerprint, load_certificate
from lagwatch.runtime.outputs.settings import ServerSettings
from lagwatch.shared_format.atomic import atomic_write

log = logging.getLogger(__name__)

_MAX_REJECTED = 100  # certificates logged and kept, so that strangers cannot fill the disk


class Admission:
    def __init__(self, settings: ServerSettings, state_dir: Path) -> None:
        self._is_open = settings.security == "none"
        self._trusted = {fingerprint(load_certificate(path)) for path in settings.trusted_clients}
        self._folder = state_dir / "pki" / "rejected-clients"
        self._reported: set[str] = set()

    def admit(self, certificate: bytes | None) -> bool:
        if self._is_open:
            return True
        # A client may send its issuers after its own certificate.
        if (own := x509_from_der(certificate)) is None:
            return False
        if (digest := fingerprint(own)) in self._trusted:
            return True
        if digest not in self._reported and len(self._reported) < _MAX_REJECTED:
            self._reported.add(digest)
            self._keep_for_review(own, self._folder / f"{digest}.der")
        return False

    def _keep_for_review(self, certificate: x509.Certificate, path: Path) -> None:
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            if len(list(path.parent.iterdir())) < _MAX_REJECTED:
                with atomic_write(path) as stream:
                    stream.write(der_from_x509(certificate))
        log.warning(
            "OPC UA server: refused the client %r. If it is yours, add this to `trusted_clients`: %s",
            certificate.subject.rfc4514_string(),
            path,
        )
