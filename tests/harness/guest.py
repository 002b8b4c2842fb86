"""What tests add to a guest at boot, through systemd's credentials. The image has none of it."""

import base64
import json

from . import paths
from .network import CLOUD

# Like an OS Login user: in no file under /etc, and with an id that overflows a signed int.
USER = "alice_example_com"
USER_ID = 3_141_592_653


def credentials() -> dict[str, str]:
    key = paths.SSH_KEY.with_suffix(".pub").read_text()
    user = {"userName": USER, "uid": USER_ID, "gid": USER_ID, "shell": "/bin/bash"}
    files = {
        "/etc/default/mill-agent": f"GCE_METADATA_HOST={CLOUD}\nMILL_API_ENDPOINT=http://{CLOUD}\n",
        f"/run/userdb/{USER}.user": json.dumps(user | {"homeDirectory": f"/home/{USER}"}),
        f"/run/userdb/{USER}.group": json.dumps({"groupName": USER, "gid": USER_ID}),
        f"/run/lab/keys/{USER}": key,
        "/etc/ssh/sshd_config.d/90-lab.conf": (
            "AuthorizedKeysCommand /usr/bin/cat /run/lab/keys/%u\n"
            "AuthorizedKeysCommandUser nobody\n"
        ),
    }
    lines = [f"f+~ {path} 0644 - - - {encode(text)}" for path, text in files.items()]
    lines += [f"L /run/userdb/{USER_ID}.{kind} - - - - {USER}.{kind}" for kind in ("user", "group")]
    # A user manager for the tests' own connection would cost seconds of every boot.
    lines += ["L /etc/systemd/system/user@0.service - - - - /dev/null"]
    return {"ssh.authorized_keys.root": key, "tmpfiles.extra": "\n".join(lines) + "\n"}


def encode(text: str) -> str:
    return base64.b64encode(text.encode()).decode()
