"""Greedy decoding of several windows in step, and the other questions that the decoder is asked about them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, runtime_checkable

import numpy as np

from speechapp.engine.kernels.workspace import Frames, Workspace
from speechapp.engine.whisper.decoder import Rows
from speechapp.engine.whisper.network import Whisper

# Decoding stops at a phrase that comes so many times in a row, in so many tokens. If it was really said that often,
# the halves of the window, which are decoded next, will each have fewer.
LOOP_REPEATS, LOOP_TOKENS = 6, 32
STEPS_AT_ONCE = 16  # of a decoder that runs ahead


@runtime_checkable
class RunsAhead(Protocol):
    """A decoder that makes its own greedy choices, as one on a GPU does, so that no step waits for Python."""

    def windows_at_once(self) -> int: ...

    def greedy(
        self, rows: Rows, text: Any, audio: Any, bias: np.ndarray, steps: int, work: Workspace
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]: ...


@dataclass
class Hypothesis:
    window: int  # its place in the batch
    prompt: Sequence[int]
    frames: int  # of the encoder, that hold audio
    tokens: list[int] = field(default_factory=list)
    log_probabilities: list[float] = field(default_factory=list)  # for each token, and for the end if it came
    attention: list[np.ndarray] = field(default_factory=list)  # [alignment head, frame], as each of those was chosen

    @property
    def length(self) -> int:
        return len(self.prompt) + len(self.tokens)

    @property
    def is_finished(self) -> bool:
        """If not, it ran into a loop or out of positions."""
        return len(self.log_probabilities) > len(self.tokens)


class Batch:
    """Some encoded windows, with their keys and values. No result depends on which others are in the batch."""

    def __init__(self, network: Whisper, windows: Sequence[Frames], work: Workspace) -> None:
        self._decoder, self._tokens, self._work = network.decoder, network.tokens, work
        self._audio, self._frames = self._decoder.audio_caches(windows, work), len(windows[0])
        self._text = self._decoder.text_caches(len(windows), len(self._decoder.positions))
        self._suppressed, self._size = np.array(self._tokens.suppressed, int), len(windows)

    def language_scores(self, languages: Sequence[str]) -> np.ndarray:
        """[window, language]: log-probabilities. Ask before the search."""
        states, _ = self._step([(window, 0, [self._tokens.start]) for window in range(self._size)])
        scores = self._decoder.scores(states, self._work)[:, [self._tokens.languages[code] for code in languages]]
        return scores - np.logaddexp.reduce(scores, axis=1, keepdims=True)

    def search(self, hypotheses: Sequence[Hypothesis]) -> None:
        """Extend each by its likeliest token until it ends."""
        unread = [(each, 0, each.prompt) for each in hypotheses]
        ahead = self._decoder if isinstance(self._decoder, RunsAhead) else None
        while unread:
            if ahead and unread[0][0].tokens:
                return self._run_ahead(ahead, [each for each, *_ in unread])
            states, attention = self._step([(each.window, start, tokens) for each, start, tokens in unread])
            last_rows = np.cumsum([len(tokens) for *_, tokens in unread]) - 1
            scores = self._scores(states[last_rows])
            if not unread[0][0].tokens:
                scores[:, [self._tokens.end, *self._tokens.suppressed_at_start]] = -np.inf
            going_on, totals = [], self._work.log_sum_exp(scores)
            for (each, start, read), row, token_scores, total in zip(unread, last_rows, scores, totals, strict=True):
                token = int(token_scores.argmax())
                if self._extend(each, token, token_scores[token] - total, attention[row]):
                    going_on.append((each, start + len(read), [token]))
            unread = going_on  # type: ignore[assignment]

    def log_likelihood(self, hypothesis: Hypothesis, kept: int, tokens: Sequence[int]) -> float:
        """Of `tokens`, after the hypothesis's first `kept`. That overwrites its later keys, so ask from the end on."""
        before = [*hypothesis.prompt, *hypothesis.tokens[:kept]]
        if len(before) + len(tokens) > len(self._decoder.positions):
            return -np.inf
        states, _ = self._step([(hypothesis.window, len(before) - 1, [before[-1], *tokens[:-1]])])
        scores = self._scores(states)
        return float((scores[np.arange(len(tokens)), tokens] - self._work.log_sum_exp(scores)).sum())

    def _run_ahead(self, decoder: RunsAhead, hypotheses: list[Hypothesis]) -> None:
        bias = np.zeros(self._tokens.end + 1, np.float32)
        bias[self._suppressed] = -np.inf
        while hypotheses:
            rows = self._rows([(each.window, each.length - 1, each.tokens[-1:]) for each in hypotheses])
            steps = min(STEPS_AT_ONCE, len(self._decoder.positions) - int(rows.positions.max()))
            found = decoder.greedy(rows, self._text, self._audio, bias, steps, self._work)
            hypotheses = [
                each
                for row, each in enumerate(hypotheses)
                if all(self._extend(each, *(part[step, row] for part in found)) for step in range(steps))
            ]

    def _extend(self, hypothesis: Hypothesis, token: int, log_probability: float, attention: np.ndarray) -> bool:
        """Returns whether it goes on."""
        hypothesis.log_probabilities.append(float(log_probability))
        hypothesis.attention.append(attention[:, : hypothesis.frames].copy())
        if token == self._tokens.end:
            return False
        hypothesis.tokens.append(int(token))
        return hypothesis.length <= len(self._decoder.positions) and not loop_period(hypothesis.tokens)

    def _step(self, texts: Sequence[tuple[int, int, Sequence[int]]]) -> tuple[Frames, np.ndarray]:
        return self._decoder.step(self._rows(texts), self._text, self._audio, self._work)

    def _rows(self, texts: Sequence[tuple[int, int, Sequence[int]]]) -> Rows:
        """Each text is a window, a position, and the tokens from there on."""
        table = [(token, window, start + i) for window, start, tokens in texts for i, token in enumerate(tokens)]
        tokens, windows, positions = np.array(table).T.copy()
        return Rows(tokens, windows, positions, windows, 0 * windows, np.full(len(table), self._frames))

    def _scores(self, states: Frames) -> Frames:
        """Of the tokens that are text, and of the end."""
        scores = self._decoder.scores(states, self._work)[:, : self._tokens.end + 1]
        scores[:, self._suppressed] = -np.inf
        return scores


def loop_period(tokens: list[int]) -> int | None:
    """The length of the phrase that the tokens end by repeating."""
    for period in range(1, len(tokens) // LOOP_REPEATS + 1):
        length = max(LOOP_REPEATS * period, LOOP_TOKENS)
        if tokens[-1] == tokens[-1 - period] and tokens[period - length :] == tokens[-length:-period]:
            return period if len(tokens) >= length else None
    return None
