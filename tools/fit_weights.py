"""Fit the weights in graph/meaning/fitted.py, and report them with each set left out in turn.

Sets and projects are as for benchmarks/quality.py.
"""

import argparse
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit, softmax
from weight_examples import examples

from terragraph.graph.meaning import fitted
from terragraph.graph.meaning.closeness import NEAR, SIGNALS
from terragraph.graph.meaning.companions import Company
from terragraph.graph.meaning.relevance import LEAST_ASSOCIATION, RIVAL, Signs
from terragraph.graph.ranker import SHARE_OF_BEST_FOR_PROMPT

TOP = 5
ROUNDS = 12
MISS_COST = 3
# What is for and what is against, in standard deviations, where the data might not show it.
BOUNDS = dict.fromkeys((*SIGNALS, "strongest", "closest", "on_subject", "is_question"), (0, None))
BOUNDS |= {"unknown_names": (None, 0), "is_sentence": (None, -0.3)}
# Most labelled pastes need nothing, but a pasted error that a note explains must still get it.
BOUNDS["beside_paste"] = BOUNDS["pasted"] = (-0.35, 0)
# The store's edges stay in the score, to order hits that are otherwise close.
SCORE_BOUNDS = [(1 if name == "edges" else 0, None) for name in SIGNALS]
RIVALS, STRONGEST, IS_SENTENCE = map(Signs._fields.index, ("rivals", "strongest", "is_sentence"))
SHARE, SIZE = map(Company._fields.index, ("share", "size"))
# The mean size of the passages that are added to a prompt about a real project, with their tags.
PROMPT_CHARACTERS = 4_400
# For each threshold: the groups that it is fitted on, and the most that may be answered of each
# kind of question that should not be.
THRESHOLDS = {
    "asked": {("public", "far"): 0.022, ("public", "near"): 0.06, ("small", "far"): 0.03},
    "injected": {("conventions", "needless"): 0.045, ("projects", "needless"): 0.145},
}


def balanced(keys):
    """Weights under which each group counts the same, and so does each source within it."""
    sizes, sources = Counter(keys), Counter(key[0] for key in set(keys))
    weights = np.array([1 / sizes[key] / sources[key[0]] for key in keys])
    return weights / weights.sum()


def score_weights(rows):
    """Those under which the needed passages are likeliest to come first."""
    lists = [
        ((row.group, row.source), each.signals, np.array(list(map(bool, each.holds))))
        for row in rows
        for each in row.sentences
        if each is row.sentences[0] and any(each.holds) and row.group != "small"
    ]
    length = max(len(signals) for _, signals, _ in lists)
    signals = np.zeros((len(lists), length, len(SIGNALS)))
    wanted, absent = np.zeros(signals.shape[:2]), np.full(signals.shape[:2], -1e9)
    for at, (_, own, holds) in enumerate(lists):
        signals[at, : len(own)], absent[at, : len(own)] = own, 0
        wanted[at, : len(own)] = holds / holds.sum()
    share = balanced([key for key, _, _ in lists])[:, None]

    def loss(weights):
        chances = softmax(signals @ weights + absent, axis=1)
        slope = np.einsum("qp,qps->s", share * (chances - wanted), signals)
        return -(share * wanted * np.log(chances + 1e-12)).sum(), slope

    found = minimize(loss, np.ones(len(SIGNALS)), jac=True, bounds=SCORE_BOUNDS).x
    return found / found[NEAR]


def ranked(sentence, weights):
    """The signs of its best passage, and what its passages hold, the best first."""
    scores = sentence.signals @ weights
    order = np.argsort(-scores, kind="stable")
    signs = sentence.signs[order[0]].copy()
    signs[RIVALS] = scores[order[RIVAL]] if len(order) > RIVAL else 0
    return signs, [sentence.holds[at] for at in order]


def recall(row, holds):
    return len(frozenset().union(*holds[:TOP])) / row.needs


def logistic(signs, labels, share, bounds=None):
    """The first sign is the constant. Labels are 1 and -1, and `share` weighs the rows."""
    middle = np.append(0, signs.mean(axis=0)[1:])
    scale = np.append(1, np.maximum(signs.std(axis=0)[1:], 0.1))
    standard = (signs - middle) / scale

    def loss(weights):
        margins = labels * (standard @ weights)
        slope = -(share * labels * expit(-margins)) @ standard
        penalised = 3e-4 * np.append(0, weights[1:])
        return -share @ log_expit(margins) + penalised @ weights / 2, slope + penalised

    weights = minimize(loss, np.zeros(len(scale)), jac=True, bounds=bounds).x / scale
    weights[0] -= weights @ middle
    return weights


def companion_weights(rows):
    """The odds that a passage is needed, over its size. They are 1 for the last that is added."""
    rows = [r for r in rows if r.needs and r.sentences and r.group in ("projects", "conventions")]
    lists = [row.sentences[0] for row in rows]
    keys = [(r.group, r.source) for r in rows for _ in r.sentences[0].holds]
    signs = np.concatenate([each.companies for each in lists])
    labels = np.array([1 if holds else -1 for each in lists for holds in each.holds])
    weights = logistic(signs, labels, balanced(keys))
    weights[SIZE] -= 1
    real = signs[[group == "projects" for group, _ in keys]]
    real = real[real[:, SHARE] >= SHARE_OF_BEST_FOR_PROMPT]
    real = real[np.argsort(-real @ weights)]
    room = PROMPT_CHARACTERS * sum(row.group == "projects" for row in rows)
    weights[0] -= real[np.searchsorted(np.cumsum(np.exp(real[:, SIZE])), room)] @ weights
    return weights


def threshold_weights(rows, best, name):
    """A logistic regression, in which each kind of wrong answer is weighted until it is rare."""
    wrong = ("far", "near") if name == "asked" else ("needless", "far")
    keys, signs, labels = [], [], []
    for row in rows:
        # Sentences are asked only where the whole query fails, or is too long.
        whole = [each for each in best[id(row)] if not each[0][IS_SENTENCE]]
        for own, holds in whole or best[id(row)]:
            is_example = row.kind in wrong or (row.needs and recall(row, holds))
            if is_example and own[STRONGEST] >= LEAST_ASSOCIATION:
                keys.append(((row.group, row.kind), row.source))
                signs.append(own)
                labels.append(1 if row.needs else -1)
    signs, labels, share = np.array(signs), np.array(labels), balanced(keys)
    # An asked question is better answered loosely than not at all.
    share *= np.where((labels > 0) & (name == "asked"), MISS_COST, 1)
    bounds = [BOUNDS.get(sign, (None, None)) for sign in Signs._fields]
    limits = THRESHOLDS[name]
    members = {key: np.array([each[0] == key for each in keys]) for key in limits}
    asked = {key: [best[id(r)] for r in rows if (r.group, r.kind) == key] for key in limits}
    for _ in range(ROUNDS):
        weights = logistic(signs, labels, share, bounds)
        heights = {
            key: np.quantile([evidence(each, weights) for each in asked[key]], 1 - most)
            for key, most in limits.items()
        }
        for key, height in heights.items():
            share[members[key]] *= np.exp(np.clip(height, -1, 1) / 2)
    weights[0] -= max(heights.values())
    return weights


def weighed(signs, weights):
    return signs @ weights if signs[STRONGEST] >= LEAST_ASSOCIATION else -99


def evidence(sentences, weights):
    return max((weighed(signs, weights) for signs, _ in sentences), default=-99)


def fit(rows, held_out, figures):
    score = score_weights(rows)
    best = {id(r): [ranked(each, score) for each in r.sentences] for r in (*rows, *held_out)}
    thresholds = {name: threshold_weights(rows, best, name) for name in THRESHOLDS}
    for row in held_out:
        for name, weights in thresholds.items():
            passing = [holds for signs, holds in best[id(row)] if weighed(signs, weights) > 0]
            found = (
                max((recall(row, each) for each in passing), default=0) if row.needs else passing
            )
            figures[name, row.group, row.kind][row.source].append(
                found if row.needs else bool(found)
            )
    table = {name: zip(Signs._fields, each, strict=True) for name, each in thresholds.items()}
    table = {"score": zip(SIGNALS, score, strict=True), **table}
    table["companions"] = zip(Company._fields, companion_weights(rows), strict=True)
    return {name: {key: round(float(w), 2) for key, w in each} for name, each in table.items()}


def left_out_in_turn(rows):
    figures = defaultdict(lambda: defaultdict(list))
    for source in dict.fromkeys(row.source for row in rows):
        fit(
            [r for r in rows if r.source != source],
            [r for r in rows if r.source == source],
            figures,
        )
    for (name, group, kind), by_source in sorted(figures.items()):
        measure = f"recall@{TOP}" if kind == "needs" else f"{kind} answered"
        means = list(map(np.mean, by_source.values()))
        print(f"{name:9}{group:12}{measure:18}{np.mean(means):.3f} |", *np.round(means, 2))


def write(source, table):
    path = Path(fitted.__file__)
    head = path.read_text("utf-8").partition("FITTED")[0]
    path.write_text(f"{head}FITTED = {fitted.FITTED | {source: table}}\n", "utf-8")
    subprocess.run([sys.executable, "-m", "ruff", "format", "--quiet", path], check=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", nargs="+", type=Path, required=True)
    parser.add_argument("--projects", nargs="+", type=Path, required=True)
    parser.add_argument("--related", action="store_true", help="fit those for the model")
    options = parser.parse_args()
    rows = list(examples(options.sets, options.projects, with_model=options.related))
    left_out_in_turn(rows)
    write("by_model" if options.related else "by_table", fit(rows, [], {}))


if __name__ == "__main__":
    main()
