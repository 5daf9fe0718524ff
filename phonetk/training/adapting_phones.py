"""A package's recogniser fine-tuned on a person's phones, and its confidence fitted to them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from phonetk.errors import PhonetkError
from phonetk.features.conditioning import conditioned
from phonetk.features.front_end import load_front_end
from phonetk.features.mfcc import frame_count
from phonetk.hmm.backends import load_backend
from phonetk.hmm.graphs import NO_WORD, STATES_PER_PHONE, PhoneGraph, word_graph
from phonetk.hmm.paths import token_bounds, token_phones
from phonetk.hmm.search import states_of
from phonetk.hmm.transcripts import token_words
from phonetk.io.config import load_settings
from phonetk.model.analysis import Analysis
from phonetk.model.inventory import Inventory
from phonetk.model.package import Package
from phonetk.nets.logistic import shifted_to_fit
from phonetk.recogniser.any_language.examples import Labelled, make_examples
from phonetk.recogniser.any_language.recogniser import AnyLanguageRecogniser
from phonetk.recogniser.filterbank import Filterbank
from phonetk.recogniser.hybrid import HybridRecogniser
from phonetk.recogniser.interface import PRODUCT_BACKEND, Recogniser
from phonetk.recogniser.speaker import spectrum_for
from phonetk.segments import Segment, frame_at
from phonetk.training.adapting_stops import Judged
from phonetk.training.starter import is_right, targets_for

_STEPS, _LEARNING_RATE = 150, 0.001
_COPIES, _FEWEST_MINUTES, _MOST_MINUTES = 6, 4, 20
_TOLERANCE = 0.0101


def inventory_for(package: Package[Recogniser], speech: Sequence[Labelled]) -> Inventory:
    """The labels of the speech, which are IPA or the model's own, beside the model's other phones."""
    labels = {phone.label for utterance in speech for phone in utterance.phones}
    return Inventory.of_users(package, labels, "ipa" if package.recogniser.takes_any_phone else None, with_rivals=True)


def _graph(inventory: Inventory, phones: Sequence[Segment]) -> PhoneGraph:
    """Each phone is a word. Unless closures are labelled, a stop may have one."""
    has_closures = any(phone.label in inventory.phones.members("closure") for phone in phones)

    def ways(label: str) -> list[list[int]]:
        spellings = [label] if has_closures else inventory.phones.spellings.get(label, [label])
        known = (way.split() for way in spellings if set(way.split()) <= set(inventory.labels))
        return [[inventory.labels.index(part) for part in way] for way in known] or [[inventory.labels.index(label)]]

    return word_graph([[[ways(phone.label)]] for phone in phones], inventory.labels.index(inventory.phones.pause))


def judge_boundaries(package: Package[Recogniser], inventory: Inventory, speech: Sequence[Labelled]) -> Judged:
    """Each phone's start, when the phones are aligned."""
    errors: list[float] = []
    for utterance in speech:
        analysis, graph = Analysis(package, inventory, utterance.samples), _graph(inventory, utterance.phones)
        try:
            nodes = analysis.aligned(graph)
        except PhonetkError:  # more phones than frames can hold
            errors += [np.inf] * len(utterance.phones)
            continue
        states = states_of(graph, nodes)
        tokens, _ = analysis.timed_evidence(token_phones(states), token_bounds(states))
        starts = {
            owner: token.start for token, owner in list(zip(tokens, token_words(graph, nodes), strict=True))[::-1]
        }
        errors += [abs(start - utterance.phones[owner].start) for owner, start in starts.items() if owner != NO_WORD]
    return Judged(np.array(errors), np.array(errors) <= _TOLERANCE, np.zeros((len(errors), 0)))


def _adapted_heads(recogniser: AnyLanguageRecogniser, speech: Sequence[Labelled]) -> AnyLanguageRecogniser:
    from phonetk.recogniser.any_language.training import train_heads

    phones = list(dict.fromkeys([*recogniser.labels, *(phone.label for u in speech for phone in u.phones)]))
    minutes = np.clip(_COPIES * sum(utterance.duration for utterance in speech) / 60, _FEWEST_MINUTES, _MOST_MINUTES)
    examples = make_examples(speech, phones, 0, minutes)
    targets = targets_for(examples, phones, tuple(recogniser.labels), recogniser.heads.letters)
    steps = round(_STEPS * minutes / _FEWEST_MINUTES)
    return replace(recogniser, heads=train_heads(examples, targets, steps, _LEARNING_RATE, recogniser.heads))


def _states(package: Package[Recogniser], inventory: Inventory, utterance: Labelled) -> np.ndarray:
    """Each frame's state of the model: the best path that keeps to the person's boundaries."""
    hearing = Analysis(package, inventory, utterance.samples).hearing
    states = np.full(len(hearing.scores), STATES_PER_PHONE * inventory.labels.index(inventory.phones.pause) + 1)
    for phone in utterance.phones:
        frames, graph = slice(frame_at(phone.start), frame_at(phone.end)), _graph(inventory, [phone])
        count = len(states[frames])
        (nodes,) = (
            hearing.search.align([graph], [hearing.scorer(frames)], load_backend(PRODUCT_BACKEND)) if count else [None]
        )
        evenly = STATES_PER_PHONE * inventory.labels.index(phone.label) + STATES_PER_PHONE * np.arange(count) // max(
            count, 1
        )
        states[frames] = evenly if nodes is None else states_of(graph, nodes)
    in_model = np.array([package.labels.index(label) for label in inventory.heard_as])
    return STATES_PER_PHONE * in_model[states // STATES_PER_PHONE] + states % STATES_PER_PHONE


def _adapted_networks(
    package: Package[HybridRecogniser], inventory: Inventory, speech: Sequence[Labelled]
) -> HybridRecogniser:
    from phonetk.recogniser.training import fine_tune_state_network

    recogniser, inputs = package.recogniser, []
    for utterance in speech:
        bank = Filterbank.of(conditioned(utterance.samples))
        features = load_front_end(package.features).extract(utterance.samples) if package.embedded else None
        embedding = (
            np.zeros((frame_count(len(utterance.samples)), 0), np.float32)
            if features is None
            else features[:, package.cepstra :]
        )
        inputs.append(bank.inputs(spectrum_for(bank.spectrum_sum, None), recogniser.prior_shape, embedding))
    states = np.concatenate([_states(package, inventory, utterance) for utterance in speech])
    settings = load_settings().recogniser.net
    networks = [
        fine_tune_state_network(network, np.concatenate(inputs), states, settings, _LEARNING_RATE, seed)
        for seed, network in enumerate(recogniser.networks)
    ]
    return replace(recogniser, networks=networks)


def adapted_package(package: Package[Any], inventory: Inventory, speech: Sequence[Labelled]) -> Package[Recogniser]:
    """With its old calibration."""
    if isinstance(package.recogniser, AnyLanguageRecogniser):
        return replace(package, recogniser=_adapted_heads(package.recogniser, speech))
    return replace(package, recogniser=_adapted_networks(package, inventory, speech))


def recalibrated_package(
    package: Package[Recogniser], inventory: Inventory, speech: Sequence[Labelled]
) -> Package[Recogniser]:
    """By the tokens that it recognises in speech that it did not train on."""
    evidence, right = [], []
    own, heard_as = Inventory.of(package), dict(zip(inventory.labels, inventory.heard_as, strict=True))
    unscored, alike = own.phones.members("silence", "closure"), own.phones.scoring_label
    for utterance in speech:
        analysis = Analysis(package, own, utterance.samples)
        states = analysis.best_states()
        for token, row in zip(*analysis.timed_evidence(token_phones(states), token_bounds(states)), strict=True):
            if token.label not in unscored:
                there = {alike(heard_as[phone.label]) for phone in utterance.phones if phone.overlap(token) > 0}
                evidence.append(row)
                right.append(
                    is_right(token, utterance.phones)
                    if package.recogniser.takes_any_phone
                    else alike(token.label) in there
                )
    if not evidence:
        return package
    network = shifted_to_fit(package.calibration.network, np.array(evidence), np.array(right))
    return replace(package, calibration=replace(package.calibration, network=network))
