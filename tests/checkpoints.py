"""Tiny random checkpoints under the publishers' names, and each model in plain numpy."""

import json

import numpy as np
from safetensors.numpy import save_file
from scipy.special import erf, softmax

WIDTH, HEADS, LAYERS = 32, 4, 2
WORDS = ["[CLS]", "</s>", "[UNK]", "a", "sky", "sea", "tiger", "in", "the"]
SHAPE = {"hidden_size": WIDTH, "num_attention_heads": HEADS, "num_hidden_layers": LAYERS}


class Weights(dict):
    """Draws each tensor when a reference model first asks for it."""

    def __init__(self):
        self.rng = np.random.default_rng(0)

    def __call__(self, name, *shape, mean=0.0, spread=0.3):
        if name not in self:
            self[name] = self.rng.normal(mean, spread, shape).astype(np.float32)
        return self[name].astype(float)

    def linear(self, x, name, outputs=WIDTH):
        weight = self(f"{name}.weight", outputs, x.shape[-1], spread=x.shape[-1] ** -0.5)
        return x @ weight.T + self(f"{name}.bias", outputs)

    def norm(self, x, name):
        x = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-6)
        return x * self(f"{name}.weight", WIDTH, mean=1) + self(f"{name}.bias", WIDTH)

    def patches(self, pixels, name, side):
        kernel = self(f"{name}.weight", WIDTH, 3, side, side, spread=0.05)
        cut = pixels.reshape(len(pixels) // side, side, -1, side, 3)
        return np.einsum("rycxk,okyx->rco", cut, kernel) + self(f"{name}.bias", WIDTH)

    def perceptron(self, x, activation, first, second):
        return self.linear(activation(self.linear(x, first, 2 * WIDTH)), second)


def attend(queries, keys, values):
    heads = zip(*(np.split(x, HEADS, axis=1) for x in (queries, keys, values)), strict=True)
    return np.hstack([softmax(q @ k.T / np.sqrt(q.shape[1]), axis=1) @ v for q, k, v in heads])


def gelu(x):
    return x / 2 * (1 + erf(x / np.sqrt(2)))


def gelu_tanh(x):
    return x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)))


def unit(x):
    return x / np.linalg.norm(x, axis=-1, keepdims=True)


def bicubic(rows, count):
    """Along the first axis, as torch's interpolate does it."""
    result = []
    for i in range(count):
        left, t = divmod((i + 0.5) * len(rows) / count - 0.5, 1)
        taps = np.array([[-3, 6, -3, 0], [5, -9, 0, 4], [-5, 6, 3, 0], [3, -3, 0, 0]]) / 4
        chosen = rows[np.clip(int(left) + np.arange(-1, 3), 0, len(rows) - 1)]
        result.append(np.tensordot(taps @ [t**3, t**2, t, 1], chosen, 1))
    return np.array(result)


def dinov2(w, photo):
    """The class token, and the patch tokens (rows, columns, width)."""
    pixels = (np.asarray(photo) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    grid = w.patches(pixels, "embeddings.patch_embeddings.projection", 14)
    positions = w("embeddings.position_embeddings", 1, 1 + 37 * 37, WIDTH)[0]
    square = bicubic(positions[1:].reshape(37, 37, -1), len(grid))
    grid += bicubic(square.swapaxes(0, 1), grid.shape[1]).swapaxes(0, 1)
    first = w("embeddings.cls_token", 1, 1, WIDTH)[0] + positions[0]
    x = np.vstack([first, grid.reshape(-1, WIDTH)])
    for at in (f"encoder.layer.{n}" for n in range(LAYERS)):
        h = w.norm(x, f"{at}.norm1")
        h = attend(*(w.linear(h, f"{at}.attention.attention.{p}") for p in _QKV))
        x += w.linear(h, f"{at}.attention.output.dense") * w(f"{at}.layer_scale1.lambda1", WIDTH)
        h = w.perceptron(w.norm(x, f"{at}.norm2"), gelu, f"{at}.mlp.fc1", f"{at}.mlp.fc2")
        x += h * w(f"{at}.layer_scale2.lambda1", WIDTH)
    x = w.norm(x, "layernorm")
    return x[0], x[1:].reshape(grid.shape)


_QKV = ("query", "key", "value")


def _siglip_blocks(w, x, tower):
    x = x + w(f"{tower}.embeddings.position_embedding.weight", *x.shape)
    for at in (f"{tower}.encoder.layers.{n}" for n in range(LAYERS)):
        h = w.norm(x, f"{at}.layer_norm1")
        h = attend(*(w.linear(h, f"{at}.self_attn.{p}_proj") for p in "qkv"))
        x += w.linear(h, f"{at}.self_attn.out_proj")
        h = w.norm(x, f"{at}.layer_norm2")
        x += w.perceptron(h, gelu_tanh, f"{at}.mlp.fc1", f"{at}.mlp.fc2")
    return x


def siglip_image(w, photo):
    x = w.patches(np.asarray(photo) / 127.5 - 1, "vision_model.embeddings.patch_embedding", 16)
    x = _siglip_blocks(w, x.reshape(-1, WIDTH), "vision_model")
    x, at = w.norm(x, "vision_model.post_layernorm"), "vision_model.head"
    weights = np.split(w(f"{at}.attention.in_proj_weight", 3 * WIDTH, WIDTH), 3)
    biases = np.split(w(f"{at}.attention.in_proj_bias", 3 * WIDTH), 3)
    inputs = zip([w(f"{at}.probe", 1, 1, WIDTH)[0], x, x], weights, biases, strict=True)
    x = w.linear(attend(*(h @ m.T + b for h, m, b in inputs)), f"{at}.attention.out_proj")
    x += w.perceptron(w.norm(x, f"{at}.layernorm"), gelu_tanh, f"{at}.mlp.fc1", f"{at}.mlp.fc2")
    return unit(x[0])


def _ids(text):
    return [WORDS.index(word) if word in WORDS else 2 for word in text.split()]


def siglip_text(w, text):
    ids = (_ids(text)[:63] + [1] * 64)[:64]
    x = w("text_model.embeddings.token_embedding.weight", len(WORDS), WIDTH)[ids]
    x = w.norm(_siglip_blocks(w, x, "text_model"), "text_model.final_layer_norm")
    return unit(w.linear(x[-1], "text_model.head"))


def minilm(w, text):
    ids = [0, *_ids(text)[:254], 1]
    x = w("embeddings.word_embeddings.weight", len(WORDS), WIDTH)[ids]
    x += w("embeddings.position_embeddings.weight", 512, WIDTH)[: len(ids)]
    x = w.norm(
        x + w("embeddings.token_type_embeddings.weight", 2, WIDTH)[0], "embeddings.LayerNorm"
    )
    for at in (f"encoder.layer.{n}" for n in range(LAYERS)):
        h = attend(*(w.linear(x, f"{at}.attention.self.{p}") for p in _QKV))
        h = w.linear(h, f"{at}.attention.output.dense")
        x = w.norm(x + h, f"{at}.attention.output.LayerNorm")
        h = w.perceptron(x, gelu, f"{at}.intermediate.dense", f"{at}.output.dense")
        x = w.norm(x + h, f"{at}.output.LayerNorm")
    return unit(x.mean(axis=0))


def tokenizer(name):
    """Whole words. Its truncation is for the encoders to override."""
    start, end = ({"SpecialToken": {"id": token, "type_id": 0}} for token in WORDS[:2])
    template = [start, {"Sequence": {"id": "A", "type_id": 0}}, end][name == "siglip" :]
    return {
        "version": "1.0",
        "added_tokens": [],
        "truncation": {"max_length": 4, "strategy": "LongestFirst", "stride": 0},
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {
            "type": "TemplateProcessing",
            "single": template,
            "pair": [*template, {"Sequence": {"id": "B", "type_id": 0}}],
            "special_tokens": {
                token: {"id": token, "ids": [i], "tokens": [token]}
                for i, token in enumerate(WORDS[:2])
            },
        },
        "model": {
            "type": "WordPiece",
            "vocab": {token: i for i, token in enumerate(WORDS)},
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
        },
    }


def write_checkpoint(folder, name):
    """Save a model's files, and return its weights."""
    w, blank = Weights(), np.zeros((224, 224, 3))
    config = SHAPE | {"hidden_act": "gelu", "layer_norm_eps": 1e-6}
    if name == "siglip":
        config = {"vision_config": SHAPE, "text_config": SHAPE}
        siglip_image(w, blank)
        siglip_text(w, "")
    else:
        dinov2(w, blank) if name == "dinov2" else minilm(w, "")
    folder.mkdir()
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer(name)))
    (folder / "config.json").write_text(json.dumps(config))
    save_file(dict(w), folder / "model.safetensors")
    return w
