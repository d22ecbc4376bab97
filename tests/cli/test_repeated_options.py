"""No command silently drops a value of an option that is given twice."""

import click
import pytest

from houghchip.cli import main

CONTEXT = click.Context(main)
COMMANDS = {name: main.get_command(CONTEXT, name) for name in main.list_commands(CONTEXT)}


@pytest.mark.parametrize("name", COMMANDS)
def test_every_option_of_one_value_refuses_a_second(cli, name):
    for option in COMMANDS[name].params:
        if not isinstance(option, click.Option) or option.multiple:
            continue
        short, long = min(option.opts, key=len), max(option.opts, key=len)
        if option.secondary_opts:
            words = long, option.secondary_opts[0]
        elif option.is_flag:
            continue
        else:
            words = short, "1", f"{long}=2"
        result = cli(name, *words)
        assert result.exit_code == 2, words
        assert f"Error: {long}" in result.stderr and "more than once" in result.stderr


def test_a_setting_takes_one_value(cli, tones):
    result = cli("evaluate", tones, "--classifier", "knn", "--set", "k=1", "--set", " k = 2")
    assert result.exit_code == 2 and "k is given more than once" in result.stderr


def test_a_repeat_that_drops_nothing_is_accepted(cli, demo_notes):
    words = "--json", "--model", "hough11"
    once = cli("classify", demo_notes[0], *words)
    assert cli("classify", demo_notes[0], *words, *words).stdout == once.stdout != ""


def test_an_unknown_option_is_still_told_with_the_commands_usage(cli):
    result = cli("detect", "--modle", "words")
    assert "detect [OPTIONS]" in result.stderr and "--model" in result.stderr
