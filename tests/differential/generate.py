"""Case number N of a seed. The first round has one twist each, and so reaches every Reason."""

from random import Random

import draft
import file_twists
import gres_twists
import node_twists
import site_twists
from case import Case

TWISTS = [*node_twists.TWISTS, *gres_twists.TWISTS, *file_twists.TWISTS, *site_twists.TWISTS]
FIRST_ROUND = len(TWISTS)


def generate(seed: int, number: int) -> Case:
    rng = Random(f"{seed}/{number}")
    twists = [TWISTS[number % FIRST_ROUND]]
    # A site's mistake is tried on a node that is fit, so that jobs can run.
    is_about_site = twists[0] in site_twists.TWISTS
    if number >= FIRST_ROUND and not is_about_site:
        twists += rng.sample(node_twists.TWISTS, rng.choice([0, 1, 1, 2]))
    # Names come first, because gres.conf refers to them.
    twists.sort(key=lambda twist: twist is not node_twists.host_names)
    config = draft.correct(rng)
    config.is_fixable = not is_about_site
    if number < FIRST_ROUND:
        config.neighbour_cpus = (" CPUs=128",) * 3
    for twist in twists:
        twist(config)
    return draft.spell(config, [twist.__name__ for twist in twists])
