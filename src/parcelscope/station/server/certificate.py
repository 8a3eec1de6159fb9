"""HTTPS on a local network, for a site that has no certificate of its own."""

import ipaddress
import socket
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

import ifaddr
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from parcelscope.station.store import now

LIFETIME = timedelta(days=825)  # the longest that iOS accepts
RENEW_BEFORE = timedelta(days=30)


def lan_addresses() -> list[str]:
    """This machine's IPv4 addresses that a phone might reach, those of home and office routers first."""
    found = [ip.ip for adapter in ifaddr.get_adapters() for ip in adapter.ips if isinstance(ip.ip, str)]
    usable = [address for address in found if not address.startswith(("127.", "169.254."))]
    return sorted(usable, key=lambda address: not address.startswith(("192.168.", "10.")))


def own_certificate(folder: Path, addresses: list[str]) -> Path:
    """A self-signed certificate and its key in one file. It is kept until it nears its end or lacks an address."""
    path = folder / "certificate.pem"
    names: list[x509.GeneralName] = [
        x509.DNSName(name) for name in ("localhost", socket.gethostname()) if name.isascii()
    ]
    names += [x509.IPAddress(ipaddress.ip_address(address)) for address in ("127.0.0.1", *addresses)]
    with suppress(FileNotFoundError, ValueError):  # a power cut can leave it empty
        kept = x509.load_pem_x509_certificate(path.read_bytes())
        covered = kept.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
        if kept.not_valid_after_utc > now() + RENEW_BEFORE and set(names) <= set(covered):
            return path
    key = ec.generate_private_key(ec.SECP256R1())
    subject = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "parcelscope station")])
    start = now() - timedelta(days=1)  # a phone's clock may be behind
    certificate = (
        x509.CertificateBuilder(
            subject, subject, key.public_key(), x509.random_serial_number(), start, start + LIFETIME
        )
        .add_extension(x509.SubjectAlternativeName(names), critical=False)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem, draft = serialization.Encoding.PEM, path.with_suffix(".draft")
    draft.touch(mode=0o600)
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    draft.write_bytes(certificate.public_bytes(pem) + private)
    return draft.replace(path)


def fingerprint(certificate: Path) -> str:
    """The certificate's fingerprint as a browser shows it, for a person to compare before accepting the warning."""
    return x509.load_pem_x509_certificate(certificate.read_bytes()).fingerprint(hashes.SHA256()).hex(":").upper()
