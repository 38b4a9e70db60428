"""Hugging Face's models through the back end, with no fallback.

They have small sizes and random weights. With `--pretrained` they are downloaded instead, and cut
to two layers.
"""

import copy
import sys
import unittest

import torch
import transformers as hf
from common import Case, build

IS_PRETRAINED = "--pretrained" in sys.argv
ENCODER = {"hidden_size": 64, "num_attention_heads": 2, "intermediate_size": 96}
# Each one's name, its class, what cuts it short, and what makes it small.
MODELS = {
    "gpt2": (
        "openai-community/gpt2",
        hf.GPT2LMHeadModel,
        {"n_layer": 2},
        {"n_embd": 64, "n_head": 2, "vocab_size": 203, "bos_token_id": 0, "eos_token_id": 0},
    ),
    "distilbert": (
        "distilbert/distilbert-base-uncased",
        hf.DistilBertModel,
        {"n_layers": 2},
        {"dim": 64, "n_heads": 2, "hidden_dim": 96, "vocab_size": 203},
    ),
    "llama": (
        "HuggingFaceTB/SmolLM2-135M-Instruct",
        hf.LlamaForCausalLM,
        {"num_hidden_layers": 2},
        ENCODER | {"num_key_value_heads": 1, "vocab_size": 203, "initializer_range": 0.1},
    ),
    "vit": (
        "google/vit-base-patch16-224",
        hf.ViTForImageClassification,
        {"num_hidden_layers": 2},
        ENCODER | {"image_size": 32, "patch_size": 8},
    ),
    "resnet": (
        "microsoft/resnet-50",
        hf.ResNetForImageClassification,
        {"depths": [1, 1, 1, 1]},
        {"embedding_size": 16, "hidden_sizes": [32, 32, 64, 64]},
    ),
}


def load(kind):
    name, model, cut, small = MODELS[kind]
    if IS_PRETRAINED:
        return model.from_pretrained(name, dtype=torch.float32, **cut).eval()
    return model(model.config_class(**cut, **small)).eval()


def draw_inputs(model):
    if model.main_input_name == "pixel_values":
        side = getattr(model.config, "image_size", 64)
        return {"pixel_values": torch.randn(1, 3, side, side)}
    mask = torch.arange(12) < torch.tensor([[12], [9]])
    return {"input_ids": torch.randint(200, (2, 12)), "attention_mask": mask.long()}


class Models(Case):
    @torch.no_grad()
    def compare(self, kind, dtype, target):
        """The bound is three times PyTorch's error in 16 bits, or a hundredth of that in f32."""
        model = load(kind)
        inputs, narrow = draw_inputs(model), copy.deepcopy(model).to(dtype)
        rounded = {key: x.to(dtype) if x.is_floating_point() else x for key, x in inputs.items()}
        wanted = model(**inputs)[0]

        def measure(result):
            return float((result[0].float() - wanted).abs().max())

        own = measure(narrow(**rounded))
        errors = [
            measure(build(model, target=target)(**inputs)),
            measure(build(narrow, target=target)(**rounded)),
        ]
        print(f"{kind}: f32 {errors[0]:.2g}, {dtype} {errors[1]:.2g}, PyTorch's {own:.2g}")
        self.assertLessEqual(errors[0], 0.03 * own)
        self.assertLessEqual(errors[1], 3 * own)

    def test_gpt2(self):
        self.compare("gpt2", torch.float16, "sm_90a")

    def test_distilbert(self):
        self.compare("distilbert", torch.bfloat16, "gfx942")

    def test_llama(self):
        self.compare("llama", torch.bfloat16, "sm_90a")
        self.assertIn("model.layers.0, and 1 more with the same code", self.report)

    def test_vit(self):
        self.compare("vit", torch.float16, "sm_100a")

    def test_resnet(self):
        self.compare("resnet", torch.bfloat16, "sm_80")


class Generation(Case):
    def generate(self, **options):
        model, prompt = load("llama"), torch.tensor([[1, 150, 42, 99, 7]])
        options |= {"max_new_tokens": 5, "min_new_tokens": 5, "do_sample": False}
        wanted = model.generate(prompt, **options)
        model.forward = build(model.forward)
        self.assertEqual(model.generate(prompt, **options).tolist(), wanted.tolist())

    def test_generation_with_a_growing_cache(self):
        self.generate()
        # The prompt, the first token, and all later ones.
        self.assertLessEqual(self.report.count("\ngraph "), 3)

    def test_generation_with_a_static_cache(self):
        self.generate(cache_implementation="static", disable_compile=True)


unittest.main(argv=[word for word in sys.argv if word != "--pretrained"])
