"""Changes to a node's memory, CPUs, disk, name and state."""

from draft import Draft

SHAPE_KEYS = ("Sockets", "CoresPerSocket", "ThreadsPerCore")


def nothing(draft: Draft) -> None:
    pass


def memory_too_high(draft: Draft) -> None:
    draft.keys["RealMemory"] = draft.machine.memory_mib * draft.rng.randrange(112, 300) // 100


def memory_at_the_edge(draft: Draft) -> None:
    percent = draft.rng.choice([90, 100])
    draft.keys["RealMemory"] = draft.machine.memory_mib * 100 // percent + draft.rng.randint(-1, 1)


def memory_percent(draft: Draft) -> None:
    percent = draft.rng.choice(["50", "80.5", "95", "99.999", "100", "101"])
    form = draft.rng.choice(["{}", "{},idle_on_node_suspend", "idle_on_node_suspend,{}"])
    draft.settings["SlurmctldParameters"] = form.format(f"node_reg_mem_percent={percent}")
    edge = int(draft.machine.memory_mib * 100 / float(percent))
    draft.keys["RealMemory"] = edge + draft.rng.randint(-1, 1)
    # Slurm then wants more than the machine has, which 1% of headroom only just gives.
    draft.is_fixable &= percent != "101"


def memory_odd_forms(draft: Draft) -> None:
    kib = draft.machine.memory_mib // 1024
    forms = [f"{kib}k", f"{kib + 1}K", "0", "", "UNLIMITED", "16G", "16000M", "08", "-1", "1.5"]
    draft.keys["RealMemory"] = draft.rng.choice(forms)
    if draft.keys["RealMemory"] in forms[5:]:
        draft.suffix += f" RealMemory={draft.keys.pop('RealMemory')}"


def vcpus_taken_for_cores(draft: Draft) -> None:
    draft.keys |= {"CoresPerSocket": draft.machine.cpus, "ThreadsPerCore": 2}


def any_shape(draft: Draft) -> None:
    rng, machine = draft.rng, draft.machine
    counts = [0, 1, 2, 2, 3, machine.sockets, machine.cores]
    cpus = [1, 7, machine.cpus, machine.cpus + 1, machine.cpus * 2, machine.sockets * machine.cores]
    defaults: dict[str, str | int] = {}
    for key in (*SHAPE_KEYS, "CPUs", "CPUs", "Procs", "Boards", "SocketsPerBoard"):
        draft.keys.pop(key, None)
        for target, chance in ((draft.keys, 0.4), (defaults, 0.12)):
            if rng.random() < chance:
                target[key] = rng.choice(cpus if key in ("CPUs", "Procs") else counts)
    draft.defaults.append(defaults)


def only_cpus(draft: Draft) -> None:
    for key in SHAPE_KEYS:
        draft.keys.pop(key, None)
    draft.keys["CPUs"] = draft.machine.cpus + draft.rng.randint(-1, 1)


def reserved_resources(draft: Draft) -> None:
    choices: list[tuple[str, str | int]] = [
        ("CoreSpecCount", draft.rng.choice([1, 2, 99])),
        ("CPUSpecList", draft.rng.choice(["0", "0-1", "999"])),
        ("MemSpecLimit", draft.rng.choice([256, 10**7])),
    ]
    draft.keys |= dict(draft.rng.sample(choices, draft.rng.randint(1, 2)))


def tmp_disk_too_high(draft: Draft) -> None:
    draft.keys["TmpDisk"] = draft.machine.tmp_mib + draft.rng.choice([1, 5000])


def tmp_disk_enough(draft: Draft) -> None:
    draft.keys["TmpDisk"] = draft.machine.tmp_mib - draft.rng.choice([0, 50])


def overrides(draft: Draft) -> None:
    options = ["config_overrides", "CONFIG_OVERRIDE", "shutdown_on_reboot,config_overrides"]
    draft.settings["SlurmdParameters"] = draft.rng.choice(options)
    draft.rng.choice([memory_too_high, vcpus_taken_for_cores, tmp_disk_too_high])(draft)


def host_names(draft: Draft) -> None:
    rng = draft.rng
    draft.names, hosts = rng.choice(
        [("n[1-8]", "h[1-2]x[1-2]y[1-2]"), ("n[1-2]x[1-4]", "h1x1y[1-7],h2x1y2"), ("m", "h2x1y2")]
    )
    draft.keys["NodeHostname"] = hosts
    draft.host = "h2x1y2"
    draft.name = draft.names
    if rng.random() < 0.2:
        draft.names, draft.name, draft.keys["NodeHostname"] = "m", "m", "localhost"


def unlisted_host(draft: Draft) -> None:
    host = draft.host
    draft.host = draft.rng.choice([host + "0", host.upper(), host[:-1] + "0" + host[-1], "zz"])
    draft.is_fixable = False


def other_state(draft: Draft) -> None:
    rng = draft.rng
    state = rng.choice(["UNKNOWN", "idle", "DOWN", "DRAIN", "FAIL", "cloud", "FUTURE", "UP"])
    draft.is_fixable &= state != "UP"
    draft.takes_jobs &= state != "FUTURE"
    reason = rng.choice(["", "repairs", "bad fan"])
    if state in ("DOWN", "DRAIN") and rng.random() < 0.4:
        draft.after.append(
            f"DownNodes={draft.name} State={state}" + f' Reason="{reason}"' * bool(reason)
        )
        draft.is_fixable = False
    else:
        draft.keys |= {"State": state, "Reason": reason} if reason else {"State": state}
    rng.choice([nothing, memory_too_high])(draft)


TWISTS = [
    nothing,
    memory_too_high,
    memory_at_the_edge,
    memory_percent,
    memory_odd_forms,
    vcpus_taken_for_cores,
    any_shape,
    any_shape,
    only_cpus,
    reserved_resources,
    tmp_disk_too_high,
    tmp_disk_enough,
    overrides,
    host_names,
    unlisted_host,
    other_state,
]
