"""Changes to a node's GPUs, its Gres and gres.conf."""

from dataclasses import replace

from draft import Draft


def devices(first: int, count: int) -> str:
    return f"/dev/nvidia{first}" if count == 1 else f"/dev/nvidia[{first}-{first + count - 1}]"


def equip(draft: Draft, gpus: int, gres: str, *lines: str) -> None:
    draft.machine = replace(draft.machine, gpus=gpus)
    draft.keys["Gres"] = gres
    scopes = ["", "", f"NodeName={draft.name} ", f"NodeName={draft.names} "]
    scope = draft.rng.choice(scopes)
    draft.own_gres = [scope + line for line in lines]
    draft.other_gres = ["NodeName=absent[1-2] Name=gpu File=/dev/nvidia9"] * draft.rng.randint(0, 1)


def static(draft: Draft) -> None:
    draft.keys.pop("State", None)


def gpus_right(draft: Draft) -> None:
    count, kind = draft.rng.choice([1, 2, 4]), draft.rng.choice(["", "t4", "tesla"])
    line = f"Name=gpu File={devices(0, count)}" + f" Type={kind}" * bool(kind)
    equip(draft, count, ":".join(filter(None, ["gpu", kind, str(count)])), line)


def gpus_without_files(draft: Draft) -> None:
    lines = draft.rng.choice([[], ["Name=gpu Count=2"], ["Name=gpu Count=2 Flags=CountOnly"]])
    equip(draft, 2, "gpu:2", *lines)


def gpus_miscounted(draft: Draft) -> None:
    real, declared, listed = (draft.rng.randint(low, 4) for low in (0, 0, 1))
    equip(draft, real, f"gpu:{declared}", f"Name=gpu File={devices(0, listed)}")


def counted_only(draft: Draft) -> None:
    items = ["cuda:p100:1", "gcecpu:n2:no_consume", "scratch:10G", "nosuch:1", "GPU:1", "cuda"]
    lines = draft.rng.choice([[], ["# empty"], ["Name=scratch Count=1G"], ["Name=nosuch"]])
    equip(draft, draft.rng.randint(0, 1), ",".join(draft.rng.sample(items, 2)))
    draft.own_gres = lines


def type_in_another_case(draft: Draft) -> None:
    static(draft)
    equip(draft, 1, "gpu:T4:1", "Name=gpu Type=t4 File=/dev/nvidia0")


def types_in_another_case(draft: Draft) -> None:
    static(draft)
    equip(draft, 2, "gpu:T4:2", *(f"Name=gpu Type=t4 File=/dev/nvidia{n}" for n in (0, 1)))


def cores_across_sockets(draft: Draft) -> None:
    static(draft)
    draft.machine = replace(draft.machine, cores=4)
    draft.keys["CoresPerSocket"] = 4
    equip(draft, 1, "gpu:1", "Name=gpu File=/dev/nvidia0 Cores=0-1")


def too_many_links(draft: Draft) -> None:
    static(draft)
    equip(draft, 1, "gpu:t4:1", "Name=gpu Type=t4 File=/dev/nvidia0 Links=-1,0")


def restricted_cores(draft: Draft) -> None:
    cores = draft.rng.choice(["", f" Cores=0-{draft.machine.cores - 1}"])
    equip(draft, 2, "gpu:2", f"Name=gpu File=/dev/nvidia[0-1]{cores}")
    draft.keys["RestrictedCoresPerGPU"] = 64 if cores else 1
    # 22.05 has no such key, and a default is beyond a suggestion.
    draft.suffix += f" RestrictedCoresPerGPU={draft.keys.pop('RestrictedCoresPerGPU')}"


def any_gres(draft: Draft) -> None:
    rng, cores = draft.rng, draft.machine.cores
    name = rng.choice(["gpu", "gpu", "gpu", "cuda"])
    forms = ["", ":1", ":2", ":3", ":t4", ":t4:1", ":t4:2", ":T4:2", ":v100:1", ":2080ti", ":0"]
    items = [name + form for form in rng.sample(forms, rng.choice([1, 1, 1, 2]))]
    is_typed, has_files, first = rng.random() < 0.6, rng.random() < 0.85, 0
    lines = []
    for _ in range(rng.choice([1, 1, 2, 2, 3])):
        count = rng.choice([1, 1, 2])
        words = {
            f"Type={rng.choice(['t4', 't4', 'T4', 'v100'])}": 0.95 if is_typed else 0.03,
            f"File={devices(first, count)}": 0.95 if has_files else 0.03,
            f"Count={rng.choice([count, count, count, 3, 'x'])}": 0.2,
            f"Cores={rng.choice([f'0-{cores - 1}', '0', '1,2', '500'])}": 0.2,
            f"Flags={rng.choice(['CountOnly', 'nvidia_gpu_env', 'no_gpu_env'])}": 0.08,
            f"Links={rng.choice(['-1', '-1,0', '0,-1,0,0', '1'])}": 0.05,
            f"MultipleFiles={devices(first, count)}": 0.03,
            "Colour=red": 0.01,
        }
        chosen = [word for word, chance in words.items() if rng.random() < chance]
        lines.append(" ".join([f"Name={rng.choice([name] * 9 + [name.upper()])}", *chosen]))
        first += rng.choice([count] * 9 + [0])
    equip(draft, rng.choice([0, 2, 4, 6, 6, 6]), ",".join(items), *lines)


def shared_gpus(draft: Draft) -> None:
    rng = draft.rng
    name = rng.choice(["mps", "shard"])
    draft.settings["GresTypes"] = rng.choice([f"gpu,{name}", f"{name},gpu"])
    gpu = rng.choice([["Name=gpu File=/dev/nvidia[0-1]"]] * 5 + [[]])
    shares = [
        [],
        [f"Name={name} Count=200"],
        [f"Name={name} Count=100"],
        [f"Name={name} Count=200 File=/dev/nvidia[0-1]"],
        [f"Name={name} Count=100 File=/dev/nvidia{n}" for n in (0, rng.choice([1, 2]))],
    ]
    gres = rng.choice([f"gpu:2,{name}:200"] * 4 + ["gpu:2", f"{name}:200"])
    equip(draft, 3, gres, *gpu, *rng.choice(shares))


def no_gres_types(draft: Draft) -> None:
    equip(draft, 0, "gpu:1", "Name=gpu File=/dev/nvidia0")
    draft.settings["GresTypes"] = draft.rng.choice(["", "cuda"])


def autodetect(draft: Draft) -> None:
    gpus_right(draft)
    draft.own_gres.insert(0, f"AutoDetect={draft.rng.choice(['nvml', 'off'])}")
    draft.is_fixable = False


def other_nodes_gres(draft: Draft) -> None:
    lines = ["Name=gpu File=/dev/nvidia0 Count=2", "Name=gpu File=/dev/nvidia7", "Nmae=gpu"]
    draft.other_gres = [f"NodeName=other2 {draft.rng.choice(lines)}"]
    draft.is_fixable = False


TWISTS = [
    gpus_right,
    gpus_without_files,
    gpus_miscounted,
    counted_only,
    type_in_another_case,
    types_in_another_case,
    cores_across_sockets,
    too_many_links,
    restricted_cores,
    any_gres,
    any_gres,
    any_gres,
    any_gres,
    shared_gpus,
    no_gres_types,
    autodetect,
    other_nodes_gres,
]
