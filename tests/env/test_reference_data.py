import gzip
import json

from scorpion_env import Game, Games, Rules, action_from_text, action_to_text, solve, suite

PRESETS = {"Scorpion": "scorpion", "Scorpion II": "scorpion-ii", "Wasp": "wasp"}


def as_text(layout):
    lines = ["Reserve: " + " ".join(layout["reserve"])] if layout["reserve"] else []
    return "\n".join(lines + [" ".join([":", *column]) for column in layout["columns"]]) + "\n"


def as_action(move):
    return action_from_text(move if move == "deal" else f"{move[0]}>{move[2] + 1}")


def is_idle(step, move):
    if move == "deal":
        return False
    card, source, destination = move
    shifts = step["columns"][source][0] == card and not step["columns"][destination]
    return shifts and not (step["reserve"] and min(source, destination) < 3)


def test_pysolfc_layouts(reference_data):
    for layout in json.loads((reference_data / "pysol-deals.json").read_text()):
        game = Game.deal(f"pysol:{layout['number']}", rules=Rules.named(PRESETS[layout["game"]]))
        assert game.to_text() == as_text(layout)


def test_recorded_pysolfc_games(reference_data):
    with gzip.open(reference_data / "pysol-games.jsonl.gz") as lines:
        records = [json.loads(line) for line in lines]
    assert records
    for record in records:
        rules = Rules.named(PRESETS[record["game"]])
        game = Game.deal(f"pysol:{record['number']}", rules=rules)
        for step in record["steps"]:
            game = game or Game.from_text(as_text(step), rules=rules)
            assert (game.to_text(), game.is_won) == (as_text(step), step["won"])
            assert game.legal_actions() == sorted(
                as_action(move) for move in step["legal"] if not is_idle(step, move)
            )
            finished = zip("CDHS", game.observation()["completed"], strict=True)
            assert [suit for suit, done in finished if done] == sorted(step["completed"])
            if step["move"] is None or is_idle(step, step["move"]):
                game = None
            else:
                game.play(as_action(step["move"]))


def test_edge_cases(reference_data):
    for case in json.loads((reference_data / "edge-cases.json").read_text()):
        game = Game.from_text(case["position"])
        assert sorted(map(action_to_text, game.legal_actions())) == sorted(case["legal"]), case["case"]
        game.play(case["move"])
        assert (game.to_text(), game.is_won, game.is_over) == (case["after"], case["won"], case["over"])


def test_verdicts_on_small_decks(reference_data):
    decks = [json.loads(line) for line in (reference_data / "small-decks.jsonl").read_text().splitlines()]
    assert [str(Rules(**deck["rules"])) for deck in decks] == ["scorpion-tiny", "scorpion-small"]
    for deck in decks:
        deals = range(deck["first"], deck["first"] + len(deck["verdicts"]))
        verdicts = Games.deal(deals, rules=Rules(**deck["rules"])).verdicts()
        assert "".join(map(str, verdicts)) == deck["verdicts"]


def test_verdicts_on_the_test_suite(reference_data):
    winnable = set(map(int, (reference_data / "winnable-test-large.txt").read_text().split()))
    for deal in suite("test"):
        assert solve(Game.deal(deal)).status == ("winnable" if deal in winnable else "unwinnable")
