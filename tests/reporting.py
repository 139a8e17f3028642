"""Small specs for the report's tests, and the script that measures contrast."""

from exporting import HOSTILE

# On master `arrives` is broken by findings 1 and 2, of which a shortest trace shows 1, and `quiet` by something new.
POST = f"""
from enum import Enum
from typing import Annotated, NamedTuple

from checker import Capacity, Change, Finding, Queue, Record, Spec, require

WORDS = {HOSTILE!r}
SEAL, DRY, OTHER, CALM = Change("seal", WORDS), Change("dry"), Change("other"), Change("calm")

class Kind(Enum):
    LETTER = "Letter"
    RECEIPT = "Receipt"

class Mail(NamedTuple):
    kind: Kind
    urgent: bool

class World(Record):
    inbox: Annotated[Queue[Mail], Capacity(2)]
    receipts: Annotated[Queue[Mail], Capacity(2)]
    posted: bool
    lost: bool
    wet: bool

REVISIONS = {{"old": [], "master": [], "fixed": [SEAL, DRY, OTHER]}}
spec = Spec("post", World, changes=[CALM], matrix=[], revisions=REVISIONS)

@spec.environment()
def post(world: World):
    require(not world.posted)
    world.posted = True
    world.inbox.push(Mail(Kind.LETTER, True))
    world.inbox.push(Mail(Kind.LETTER, False))

@spec.action()
def deliver(world: World):
    require(world.inbox)
    world.receipts.push(Mail(Kind.RECEIPT, world.inbox.pop().urgent))
    world.lost = not SEAL

@spec.action()
def file(world: World):
    require(world.receipts)
    world.receipts.pop()
    world.wet = not DRY

spec.lane("carrier", deliver)

@spec.always("arrives")
def arrives(world: World):
    return not world.lost and not world.wet

@spec.always("quiet")
def quiet(world: World):
    return bool(CALM) or not world.posted

@spec.eventually("ends")
def ends(world: World):
    return not world.inbox

def finding(id, severity, evidence="model", affects=("old", "master"), **more):
    texts = dict.fromkeys(["effect", "cause", "conditions", "tested", "remedy"], WORDS)
    return Finding(
        id=id, title=f"Defect {{id}}", severity=severity, evidence=evidence, affects=affects, spec="post",
        property="arrives", go=[WORDS], tickets=[WORDS], **texts, **more,
    )

@spec.signature(finding("1", "minor", "reproduced", repair=["seal"]), breaks=["arrives"], on=[deliver])
def loses(before: World, after: World):
    return after.lost

SOAKED = finding("2", "critical", repair=["dry"], command="check --spec post.py --with seal", steps=["post # " + WORDS])

@spec.signature(SOAKED, breaks=["arrives"], on=[file])
def soaks(before: World, after: World):
    return after.wet

spec.finding(finding("3", "major", "reported", affects=["old"]))
spec.finding(finding("4", "critical", "refuted"))
"""

# `whole` can be proven. `fits` cannot be settled, as the counter leaves its range.
LIMITS = """
from typing import Annotated

from checker import Range, Record, Spec

class Switch(Record):
    on: bool
    broken: bool

class Counter(Record):
    count: Annotated[int, Range(0, 2)]

switch, counter = Spec("switch", Switch), Spec("counter", Counter)

@switch.action()
def flip(world: Switch):
    world.on = not world.on

@switch.always("whole")
def whole(world: Switch):
    return not world.broken

@counter.action()
def add(world: Counter):
    world.count += 1

@counter.always("fits")
def fits(world: Counter):
    return world.count < 5
"""

# The lowest contrast of any text, by WCAG 2's formula, with that text.
LOWEST_CONTRAST = """() => {
  const channels = (colour) => colour.match(/[\\d.]+/g).map(Number);
  const luminance = (colour) => channels(colour).slice(0, 3)
    .map((c) => (c /= 255) <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4)
    .reduce((sum, c, i) => sum + c * [0.2126, 0.7152, 0.0722][i], 0);
  const behind = (element) => {
    const colour = getComputedStyle(element).backgroundColor;
    return channels(colour)[3] === 0 ? behind(element.parentElement) : colour;
  };
  document.querySelectorAll("details").forEach((details) => (details.open = true));
  const hasText = (element) => [...element.childNodes].some((node) => node.nodeType === 3 && node.data.trim());
  return [...document.querySelectorAll("header *, main *")].filter(hasText).map((element) => {
    const style = getComputedStyle(element);
    const ink = element instanceof SVGElement ? style.fill : style.color;
    const [dark, light] = [ink, behind(element)].map(luminance).sort((a, b) => a - b);
    return [(light + 0.05) / (dark + 0.05), element.textContent];
  }).sort(([a], [b]) => a - b)[0];
}"""
