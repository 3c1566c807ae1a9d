"""The decoder and its bridge in PyTorch: what is trained, and what the engine is tested against."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

TOKENS, POSITIONS, WIDTH, HIDDEN = 63, 66, 128, 1024
STATE_WIDTH, CUES, WORD_WIDTH, WORD_HIDDEN, WORD_HEADS, WORD_LAYERS, MOST_WORDS = 768, 35, 256, 512, 4, 1, 64
NEIGHBOURS = (-1, 0, 1, 2)


class Attention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query, self.key, self.value, self.output = (nn.Linear(width, width) for _ in range(4))

    def forward(self, x: Tensor, source: Tensor, mask: Tensor) -> Tensor:
        q, k, v = (
            part.unflatten(-1, (self.heads, -1)).transpose(1, 2)
            for part in (self.query(x), self.key(source), self.value(source))
        )
        return self.output(F.scaled_dot_product_attention(q, k, v, mask).transpose(1, 2).flatten(2))


class FeedForward(nn.Module):
    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.expand, self.contract = nn.Linear(width, hidden), nn.Linear(hidden, width)

    def forward(self, x: Tensor) -> Tensor:
        return self.contract(F.gelu(self.expand(x)))


class Decoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.tokens = nn.Parameter(0.1 * torch.randn(TOKENS, WIDTH))
        self.positions = nn.Parameter(0.1 * torch.randn(POSITIONS, WIDTH))
        self.self_attention, self.cross_attention = Attention(WIDTH, 1), Attention(WIDTH, 1)
        self.feed_forward = FeedForward(WIDTH, HIDDEN)
        self.embedding_norm, self.self_attention_norm = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.cross_attention_norm, self.feed_forward_norm = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.bias = nn.Parameter(torch.zeros(TOKENS))

    def forward(self, tokens: Tensor, positions: Tensor, source: Tensor, is_place: Tensor) -> Tensor:
        causal_mask = torch.full((tokens.shape[1],) * 2, -torch.inf).triu(1)
        x = self.embedding_norm(F.embedding(tokens, self.tokens) + F.embedding(positions, self.positions))
        x = self.self_attention_norm(x + self.self_attention(x, x, causal_mask))
        x = self.cross_attention_norm(x + self.cross_attention(x, source, is_place[:, None, None]))
        x = self.feed_forward_norm(x + self.feed_forward(x))
        return F.linear(x, self.tokens, self.bias)


class WordLayer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.attention, self.feed_forward = Attention(WORD_WIDTH, WORD_HEADS), FeedForward(WORD_WIDTH, WORD_HIDDEN)
        self.attention_norm, self.feed_forward_norm = nn.LayerNorm(WORD_WIDTH), nn.LayerNorm(WORD_WIDTH)

    def forward(self, x: Tensor, is_word: Tensor) -> Tensor:
        normed = self.attention_norm(x)
        x = x + self.attention(normed, normed, is_word[:, None, None])
        return x + self.feed_forward(self.feed_forward_norm(x))


class Bridge(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.state_mean, self.state_scale = nn.Buffer(torch.zeros(STATE_WIDTH)), nn.Buffer(torch.ones(STATE_WIDTH))
        self.input = nn.Linear(STATE_WIDTH + CUES, WORD_WIDTH)
        self.neighbours = nn.Linear(len(NEIGHBOURS) * WORD_WIDTH, WORD_WIDTH)
        self.word_positions = nn.Parameter(0.1 * torch.randn(MOST_WORDS, WORD_WIDTH))
        self.layers = nn.ModuleList(WordLayer() for _ in range(WORD_LAYERS))
        self.norm = nn.LayerNorm(WORD_WIDTH)
        self.output = nn.Linear(WORD_WIDTH, 2 * WIDTH)
        self.letters = nn.Parameter(0.1 * torch.randn(TOKENS, WIDTH))
        self.places = nn.Parameter(torch.randn(POSITIONS, WIDTH))

    def read_words(self, states: Tensor, cues: Tensor, is_word: Tensor) -> Tensor:
        """The passages are padded at their starts, so that a position counts back from the last word."""
        x = self.input(torch.cat([(states - self.state_mean) * self.state_scale, cues], -1)) * is_word[..., None]
        count = x.shape[1]
        padded = F.pad(x, (0, 0, 1, 2))
        x = x + F.gelu(self.neighbours(torch.cat([padded[:, 1 + i : 1 + i + count] for i in NEIGHBOURS], -1)))
        x = x + self.word_positions[-count:]
        for layer in self.layers:
            x = layer(x, is_word)
        return self.output(self.norm(x)).unflatten(-1, (2, WIDTH))

    def spread(self, words: Tensor, word_at: Tensor, is_space: Tensor, letters: Tensor, sureness: Tensor) -> Tensor:
        halves = words.flatten(1, 2).gather(1, (2 * word_at + is_space)[..., None].expand(-1, -1, WIDTH))
        return halves + F.embedding(letters, self.letters) * sureness[..., None] + self.places[: letters.shape[1]]


class Twin(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.bridge, self.decoder = Bridge(), Decoder()
