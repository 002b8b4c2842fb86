"""One subnet with no way out, whose DHCP, DNS and time server behave as Compute Engine's do."""

import socket
import socketserver
import struct
import threading
import time
from pathlib import Path

from .process import end, run, spawn

HOST = "10.77.0.1"
CLOUD = f"{HOST}:8080"
NETMASK = "255.255.255.0"
DOMAIN = "us-central1-a.c.example-lab.internal"
BRIDGE = "lab0"
ADDRESSES = [f"10.77.0.{number}" for number in range(2, 255)]


def mac_of(address: str) -> str:
    return "52:54:" + socket.inet_aton(address).hex(":")


def port_of(address: str) -> str:
    return "port" + address.rpartition(".")[2]


class _TimeServer(socketserver.DatagramRequestHandler):
    """Answers SNTP with this machine's time."""

    def handle(self) -> None:
        request = self.rfile.read()
        seconds_since_1900 = time.time() + 2_208_988_800
        now = struct.pack("!Q", int(seconds_since_1900 * 2**32))
        version_4_server, stratum, poll, precision = 0x24, 2, 6, -20
        header = struct.pack("!BBbb12x", version_4_server, stratum, poll, precision)
        self.wfile.write(header + now + request[40:48] + now + now)


class Network:
    def __init__(self, scratch: Path, logs: Path) -> None:
        if run("ip", "route", "show", "table", "all"):
            raise RuntimeError("this needs an empty network namespace: use the `run` script")
        run("ip", "link", "set", "lo", "up")
        # A bridge would otherwise change its address as VMs come and go.
        run("ip", "link", "add", BRIDGE, "address", mac_of(HOST), "up", "type", "bridge")
        run("ip", "address", "add", f"{HOST}/{NETMASK}", "dev", BRIDGE)

        self._scratch = scratch
        self._unused = iter(ADDRESSES)
        (scratch / "dns").mkdir()
        (scratch / "leases").write_text("".join(f"{mac_of(a)},{a}\n" for a in ADDRESSES))
        self._dnsmasq = spawn(
            *("dnsmasq", "--keep-in-foreground", "--conf-file=/dev/null", "--user=root"),
            *("--pid-file=", "--log-facility=-", "--no-resolv", "--no-hosts", "--local=/#/"),
            *(f"--interface={BRIDGE}", "--leasefile-ro", "--no-ping", "--dhcp-ignore-names"),
            *("--dhcp-authoritative", f"--dhcp-range={HOST},static,{NETMASK},infinite"),
            *("--dhcp-option=option:router", f"--dhcp-option=option:domain-search,{DOMAIN}"),
            f"--hostsdir={scratch}/dns",
            f"--dhcp-hostsfile={scratch}/leases",
            log=logs / "dnsmasq.log",
        )
        self._time = socketserver.UDPServer((HOST, 123), _TimeServer)
        threading.Thread(target=self._time.serve_forever, daemon=True).start()

    def new_address(self) -> str:
        return next(self._unused)

    def plug(self, name: str, address: str) -> None:
        """Connects the device `port_of(address)`, and makes `name` resolve."""
        run("ip", "link", "set", port_of(address), "master", BRIDGE, "up")
        self.set_dns(name, address)

    def unplug(self, name: str, address: str) -> None:
        run("ip", "link", "delete", port_of(address))
        self.set_dns(name, None)

    def set_dns(self, name: str, address: str | None) -> None:
        # dnsmasq watches this folder.
        (self._scratch / "dns" / name).write_text(f"{address} {name}.{DOMAIN}\n" if address else "")

    def close(self) -> None:
        self._time.shutdown()
        self._time.server_close()
        end(self._dnsmasq)
