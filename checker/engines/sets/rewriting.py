"""Generates the code that applies rules to diagrams.

A *rule* is a diagram too, whose symbols are the places of labels. A label tests one symbol of a word, and says what to
write for it. A *guard* is a rule that writes what it reads.
"""

from checker.engines.native.assembler import Int, Reg
from checker.engines.native.index import LOW_HALF
from checker.engines.sets import nodes
from checker.engines.sets.nodes import EMPTY, IMAGE, LABELS, MATCH, MATCHES, OUTSIDE, Function, child_of, symbol_of
from checker.engines.sets.spelling import END

# A label is a kind, the bits that the symbol must not have, the bits that it keeps, and those that it gains.
# REST keeps the rest of the word. ONE takes a symbol other than END. AT_END takes END. TO_END keeps each symbol until
# it can act as AT_END.
REST, ONE, AT_END, TO_END = range(4)
LABEL_WORDS = 4
# With this bit, what is written is the place of a count and as many symbols. Place 0 is REST, and so has none.
SEVERAL = 1 << 31
MATCH_BITS = 16


def functions() -> list[Function]:
    make, child = nodes.make_function(), nodes.child_function()
    union, difference = nodes.union_function(make), nodes.difference_function(make, child)
    gather = nodes.gather_function(make, union)
    match = _match_function(make, gather)
    return [
        *(make, child, union, difference, gather, nodes.count_function(), nodes.move_function(make), match),
        _image_function(make, union, gather, match),
        _outside_function(make, match),
        _sources_function(child, union, difference, gather, match),
    ]


def _keeps_the_rest(function: Function, rule: Reg) -> Reg:
    return function.code.equal(symbol_of(function.node(rule)[1]), REST)


def _match_function(make: Function, gather: Function) -> Function:
    """match(rule, symbol): a node with an edge for each thing that may be written, to the rule for what follows."""
    match = Function("match", 2)
    code, (rule, symbol) = match.code, match.operands
    # These are few and often wanted, so they have a small table of their own.
    place = (rule << 32 | symbol) * 0x9E3779B97F4A7C15 >> 64 - MATCH_BITS
    match.recall(rule, symbol, MATCH, match.memory(MATCHES).at(place * 2))
    with match.edges(rule) as edge, code.block() as done:
        kind, forbidden, kept, gained = match.memory(LABELS).at(symbol_of(edge)).read(LABEL_WORDS)
        with code.when(code.equal(symbol, END)):
            with code.when(code.below(ONE, kind)):
                match.push(gained, child_of(edge))
            code.jump(done)
        with code.when(code.equal(kind, ONE) & code.equal(symbol & forbidden, 0)):
            match.push(symbol & kept | gained, child_of(edge))
        with code.when(code.equal(kind, TO_END)):
            match.push(symbol, _single(match, make, symbol_of(edge), child_of(edge)))
    match.remember(match.call_with_pushed(gather))
    return match


def _single(function: Function, make: Function, symbol: Int, child: Reg) -> Reg:
    edge = function.code.array(1)
    edge[0] = symbol << 32 | child
    return function.code.call(make.code, function.header, edge, function.code.widen(function.code.nonzero(child)))


def _image_function(make: Function, union: Function, gather: Function, match: Function) -> Function:
    """image(words, rule): what the rule makes of them."""
    image = Function("image", 2)
    code, (words, rule) = image.code, image.operands
    image.give_if(code.equal(words, EMPTY) | code.equal(rule, EMPTY), EMPTY)
    keeps = _keeps_the_rest(image, rule)
    image.give_if(keeps & code.equal(image.node(rule)[0], 1), words)
    image.node(words).prefetch(0)
    image.recall(words, rule, IMAGE)
    whole = code.cell(code.select(keeps, words, EMPTY))
    with image.edges(words) as edge, image.edges(image.call(match, rule, symbol_of(edge))) as way, code.block() as done:
        written, rest = code.cell(symbol_of(way)), code.cell(image.call(image, child_of(edge), child_of(way)))
        code.jump_if(code.equal(rest.value, EMPTY), done)
        with code.when(code.equal(written.value, SEVERAL)):
            whole.value = image.call(union, whole.value, rest.value)
            code.jump(done)
        with code.when(code.nonzero(written.value & SEVERAL)):
            several = image.memory(LABELS).at(written.value ^ SEVERAL)
            with code.count(1, several[0]) as back:
                rest.value = _single(image, make, several[several[0] + 1 - back], rest.value)
            written.value = several[1]
        image.push(written.value, rest.value)
    made = code.cell(words)
    with code.when(~image.has_pushed(words)):
        made.value = image.call_with_pushed(gather)
    image.remember(image.call(union, made.value, whole.value))
    return image


def _outside_function(make: Function, match: Function) -> Function:
    """outside(words, guard): those that it does not take."""
    outside = Function("outside", 2)
    code, (words, guard) = outside.code, outside.operands
    outside.give_if(code.equal(words, EMPTY) | code.equal(guard, EMPTY), words)
    outside.give_if(_keeps_the_rest(outside, guard), EMPTY)
    outside.node(words).prefetch(0)
    outside.recall(words, guard, OUTSIDE)
    with outside.edges(words) as edge:
        ways = outside.call(match, guard, symbol_of(edge))
        onward = code.select(code.nonzero(ways), outside.node(ways)[1] & LOW_HALF, EMPTY)
        outside.push(symbol_of(edge), outside.call(outside, child_of(edge), onward))
    with code.when(outside.has_pushed(words)):
        outside.remember(words)
    outside.remember(outside.call_with_pushed(make))
    return outside


def _sources_function(
    child: Function, union: Function, difference: Function, gather: Function, match: Function
) -> Function:
    """sources(words, targets, rule): those of which the rule makes a target."""
    sources = Function("sources", 3)
    code, (words, targets, rule) = sources.code, sources.operands
    sources.give_if(code.equal(words, EMPTY) | code.equal(targets, EMPTY) | code.equal(rule, EMPTY), EMPTY)
    sources.recall(words, targets, rule)
    common = code.cell(EMPTY)
    with code.when(_keeps_the_rest(sources, rule)):
        common.value = sources.call(difference, targets, sources.call(difference, targets, words))
        with code.when(code.equal(sources.node(rule)[0], 1)):
            sources.remember(common.value)
    with sources.edges(words) as edge, sources.edges(sources.call(match, rule, symbol_of(edge))) as way:
        written, rest = symbol_of(way), code.cell(targets)
        with code.block() as followed:
            with code.when(code.equal(written & SEVERAL, 0)):
                rest.value = sources.call(child, targets, written)
                code.jump(followed)
            several = sources.memory(LABELS).at(written ^ SEVERAL)
            with code.count(0, several[0]) as position:
                rest.value = sources.call(child, rest.value, several[position + 1])
        sources.push(symbol_of(edge), sources.call(sources, child_of(edge), rest.value, child_of(way)))
    sources.remember(sources.call(union, sources.call_with_pushed(gather), common.value))
    return sources
