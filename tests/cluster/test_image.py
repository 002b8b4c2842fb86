"""What the provisioners make of a base with the traits of Google's, in google-base/."""

import configparser

import pytest
from containers import IMAGE
from harness.process import until

FOR_GOOGLES_BASE = {
    "OS Login's users have names from the start",
    "Google's guest agent publishes no host key",
    "no service waits for the filer",
    "rsyslog leaves the console alone",
    "the build VM's address is gone",
}


def failed_checks(when):
    lines = (IMAGE / when).read_text().splitlines()
    return {line.removeprefix("FAILED: ") for line in lines if line.startswith("FAILED: ")}


@pytest.fixture(scope="module")
def vm(project):
    vm = project.create("login")
    vm.wait_until_ready()
    return vm


def test_the_images_own_checks_fail_before_provisioning_and_pass_after():
    assert failed_checks("before") >= FOR_GOOGLES_BASE
    # A container has no disk for GRUB. The lab boots through it.
    assert failed_checks("after") == {"GRUB boots the kernel"}


def test_the_published_host_key_is_the_one_that_sshd_offers(project, vm):
    guest_agent = configparser.ConfigParser()
    guest_agent.read_string(vm.run("cat /etc/default/instance_configs.cfg.template"))
    assert not guest_agent.getboolean("InstanceSetup", "set_host_keys")

    offered = vm.run(f"ssh-keyscan -q {vm.address}")
    assert offered == f"{vm.address} {project.public_host_key}"
    kind, key = project.public_host_key.split()
    until("the key", lambda: project.cloud.guest_attributes(vm.name).get(f"hostkeys/{kind}") == key)


def test_a_user_of_os_login_has_a_name_before_the_guest_agent_has_run(vm):
    module = """
        #include <nss.h>
        #include <pwd.h>
        enum nss_status _nss_oslogin_getpwuid_r(uid_t id, struct passwd *user) {
            *user = (struct passwd){"bob_example_com", "*", id, id, "", "/", "/bin/sh"};
            return id == 4242 ? NSS_STATUS_SUCCESS : NSS_STATUS_NOTFOUND;
        }
    """
    vm.run("cc -shared -fPIC -xc - -o /usr/lib/x86_64-linux-gnu/libnss_oslogin.so.2", module)
    assert vm.run("setpriv --reuid=4242 whoami") == "bob_example_com"


def test_the_build_vm_leaves_no_name_behind(vm):
    hosts = vm.run("cat /etc/hosts")
    assert "packer-build" not in hosts
    assert "localhost" in hosts and "metadata.google.internal" in hosts
    assert vm.run("google_set_hostname; hostname") == "hpc-login"


def test_the_console_gets_no_copy_of_the_log(vm):
    assert vm.run("cat /etc/rsyslog.d/90-google.conf") == "#daemon,kern.* /dev/console"


def test_a_sandboxed_service_leaves_home_alone(vm):
    shown = vm.run("systemctl show -p ProtectHome,ProtectSystem sandboxed.service")
    assert set(shown.split()) == {"ProtectHome=no", "ProtectSystem=yes"}
