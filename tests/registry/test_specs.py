import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crossrank.core import CrossrankError
from crossrank.plugins.verifiers.elm.settings import Elm
from crossrank.registry.building import choose
from crossrank.registry.discovery import installed
from crossrank.registry.specs import format_spec, parse_spec, split_spec


@given(st.dictionaries(st.from_regex(r"[a-z][a-z_]{0,5}", fullmatch=True), st.text(" ,:=+'\"a1\\")))
def test_any_value_survives_a_spec(settings):
    assert parse_spec(format_spec("name", settings)) == ("name", settings)


def test_settings_are_typed_by_their_annotations():
    chosen = choose(installed(), "verifier", " ELM: rule=Paper, scale=2e+0,image-depth='auto' ")
    assert chosen.settings == Elm(rule="paper", scale=2.0, image_depth=None)
    assert (chosen.settings.nodes, chosen.settings.activation) == (150, "tribas")
    assert choose(installed(), "verifier", chosen.spec) == chosen


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("pls", "No ranker named 'pls'. Did you mean 'plsa'? Installed: "),
        ("elm", "It is a verifier."),
        ("plsa:topic=3", "plsa: no setting named 'topic'. Did you mean 'topics'?"),
        ("plsa:topics=2.5", "topics must be a whole number, not '2.5'"),
        ("plsa:topics=0", "topics must be at least 1"),
        ("plsa:floor=nan", "floor must be a number"),
        ("plsa:covariance=round", "covariance must be full or diagonal"),
        ("plsa:topics=1,topics=2", "sets topics twice"),
        ("plsa:20", "Cannot read the spec"),
        ("plsa:topics='2", "Cannot read the spec"),
    ],
)
def test_a_bad_spec_is_named(spec, message):
    with pytest.raises(CrossrankError, match=re.escape(message)):
        choose(installed(), "ranker", spec)


@given(st.lists(st.dictionaries(st.just("key"), st.text(" ,:=+'\"a1")), min_size=1, max_size=4))
def test_joined_specs_come_apart_whatever_their_values(settings):
    specs = [format_spec("name", own) for own in settings]
    assert split_spec("+".join(specs)) == split_spec(" + ".join(specs)) == specs


def test_a_plus_in_a_number_joins_nothing():
    assert split_spec("mlr:penalty=1e+2+knn+2pass") == ["mlr:penalty=1e+2", "knn", "2pass"]


@pytest.mark.parametrize(
    ("kind", "spec", "message"),
    [
        ("ranker", "plsa+", "a name on each side"),
        ("ranker", "plsa+kn", "Did you mean 'knn'"),
        ("verifier", "elm+elm", "but not verifiers"),
        ("mapper", "cca+kcca", "give them as a ranker"),
    ],
)
def test_a_bad_join_is_named(kind, spec, message):
    with pytest.raises(CrossrankError, match=message):
        choose(installed(), kind, spec)
