"""Conversion between `Games` on the host and a batch of positions on the device."""

import jax
import numpy as np

from scorpion_env.core.arrays import Array
from scorpion_env.core.cards import COLUMNS, DECK, KING, NO_CARD, RANKS, RESERVE, SUITS
from scorpion_env.core.position import IN_RESERVE, LIFTED
from scorpion_env.errors import PositionError
from scorpion_env.games import Games
from scorpion_env.jax.position import Position
from scorpion_env.rules import Rules
from scorpion_env.views import Views

_SHAPES = {
    "column": (DECK,),
    "row": (DECK,),
    "height": (COLUMNS,),
    "hidden": (COLUMNS,),
    "completed": (SUITS,),
    "undealt": (),
}


def from_games(games: Games) -> Position:
    """Copy the games to the device as a batch of positions."""
    fields = _placement(games)
    if games.rules.lift_suits:
        fields["completed"] = fields["column"][:, KING::RANKS] == LIFTED
    else:
        fields["completed"] = games.observation()["completed"] == 1
    return Position(**jax.device_put(fields), rules=games.rules)


def to_games(positions: Position) -> Games:
    """Return a game for each position of a batch of any shape, after validating every field.

    Kernels check no bounds, and users can edit a position freely. The games are therefore built only by
    `Views.from_observation` and `Views.fill`, which validate their input, and are then compared with the
    original fields.
    """
    fields = _flat_fields(positions)
    try:
        games = _build_games(fields, positions.rules)
    except PositionError as error:
        raise PositionError(f"a state does not hold a valid position ({error})") from None
    for name, rebuilt in _placement(games).items():
        differs = fields[name] != rebuilt
        if differs.any():
            raise PositionError(
                f"a state does not hold a valid position (row {differs.nonzero()[0][0]}: "
                f"position.{name} is out of range or disagrees with the other fields)"
            )
    return games


def _placement(games: Games) -> dict[str, Array]:
    """Return every array of a `Position` except `completed`."""
    records = games._positions
    row = records["row_of"][:, :DECK].astype(np.int8)
    with_reserve = np.flatnonzero(records["undealt"])
    row[with_reserve[:, None], records["reserve"][with_reserve]] = np.arange(RESERVE)
    return {
        "column": records["column_of"][:, :DECK].astype(np.int8),
        "row": row,
        "height": records["height"].astype(np.int8),
        "hidden": records["hidden"].astype(np.int8),
        "undealt": records["undealt"],
    }


def _flat_fields(positions: Position) -> dict[str, Array]:
    """Return the positions' arrays on the host with one batch axis, after checking their shapes."""
    fields, batch = {}, np.shape(positions.undealt)
    for name, shape in _SHAPES.items():
        field = np.asarray(getattr(positions, name))
        if field.shape != batch + shape or field.dtype.kind not in "biu":
            raise PositionError(
                f"position.{name} must hold integers or bools of shape {batch + shape}, "
                f"not {field.dtype} of shape {field.shape}"
            )
        fields[name] = field.reshape(-1, *shape)
    return fields


def _build_games(fields: dict[str, Array], rules: Rules) -> Games:
    """Build games from their observations and hidden cards."""
    # An index that is out of range is clipped here, and `to_games` then detects the difference.
    column = np.minimum(fields["column"].astype(np.uint8), LIFTED)
    row = np.minimum(fields["row"].astype(np.uint8), DECK - 1)
    # These two arrays have an extra column for the reserve, and another for the lifted cards.
    cards = np.full((len(column), LIFTED + 1, DECK), NO_CARD, np.int8)
    face_down = np.zeros(cards.shape, np.int8)
    face_down[:, :COLUMNS] = np.arange(DECK, dtype=np.int8) < fields["hidden"][..., None]
    face_down[:, IN_RESERVE] = 1
    places = (np.arange(len(column))[:, None] * (LIFTED + 1) + column) * DECK + row
    cards.reshape(-1)[places] = np.arange(DECK, dtype=np.int8)
    observation = {
        "tableau": cards[:, :COLUMNS],
        "face_down": face_down[:, :COLUMNS],
        "reserve": fields["undealt"],
        "completed": fields["completed"],
    }
    is_visible = face_down.take(places) == 0
    hidden_cards = np.stack([np.where(is_visible, -1, part.view(np.int8)) for part in (column, row)], -1)
    return Views.from_observation(observation, rules=rules).fill(hidden_cards)
