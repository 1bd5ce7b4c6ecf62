from collections.abc import Iterable, Mapping
from dataclasses import replace

from runs.models import Agent, Run, rows
from runs.text import short
from runs.transcript import ROOT, Subagent


def declare(run: Run, subagents: Iterable[Subagent]) -> None:
    """A subagent can be seen before its parent and spawning call are known, so later news fills the gaps."""
    news = [
        Subagent(short(one.id), short(one.parent or ROOT), short(one.spawned_by), short(one.label)) for one in subagents
    ]
    names = dict.fromkeys(name for one in news for name in (one.parent, one.id) if name != ROOT)
    if not names:
        return
    stored = {agent.name: agent for agent in Agent.objects.filter(run=run, name__in=names)}
    before = {name: agent.subagent for name, agent in stored.items()}
    agents = {name: stored.get(name) or Agent(run=run, name=name) for name in names}
    for one in news:
        if agent := agents.get(one.id):
            if agent.parent == ROOT and not agent.spawned_by and one.parent != one.id:
                agent.parent = one.parent
            agent.spawned_by = agent.spawned_by or one.spawned_by
            agent.label = agent.label or one.label
    Agent.objects.bulk_create([agent for name, agent in agents.items() if name not in stored])
    for name, agent in stored.items():
        if agent.subagent != before[name]:
            agent.save()


def subagents_of(run_id: int) -> dict[str, Subagent]:
    """Every chain of parents ends at the root, whatever the sender claimed."""
    tree = {agent.name: agent.subagent for agent in rows.select(Agent, "run_id = %s ORDER BY id", run_id)}
    rooted = {ROOT}
    for name in tree:
        path: set[str] = set()
        while name not in rooted:
            path.add(name)
            if tree[name].parent in path:
                tree[name] = replace(tree[name], parent=ROOT)
            name = tree[name].parent
        rooted |= path
    return tree


def lineage(tree: Mapping[str, Subagent], name: str) -> list[Subagent]:
    """From the root's child down to `name`."""
    chain = []
    while name in tree:
        chain.append(tree[name])
        name = tree[name].parent
    return chain[::-1]
