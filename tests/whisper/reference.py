"""Records what transformers' whisper-tiny makes of a clip: python -m tests.whisper.reference"""

from pathlib import Path

import numpy as np

from tests.clips import RATE, samples_of

RECORDED = Path(__file__).with_name("reference.npz")
CLIP = "clip"
FRAME_STEP, TOKEN_STEP = 47, 263  # only so much of the larger arrays is kept


def record():
    import torch
    from transformers import WhisperForConditionalGeneration, WhisperProcessor

    from speechapp.models.catalogue import find_source

    source = find_source("whisper-tiny")
    model = WhisperForConditionalGeneration.from_pretrained(source.hub_id, revision=source.revision)
    processor = WhisperProcessor.from_pretrained(source.hub_id, revision=source.revision)
    inputs = processor(samples_of(CLIP), sampling_rate=RATE, return_tensors="pt", return_attention_mask=True)
    with torch.no_grad():
        result = model.generate(**inputs, language="en", return_token_timestamps=True, return_dict_in_generate=True)
        tokens = result["sequences"]
        outputs = model(inputs.input_features, decoder_input_ids=tokens[:, :-1])
    np.savez_compressed(
        RECORDED,
        features=inputs.input_features[0].T[::FRAME_STEP],
        states=outputs.encoder_last_hidden_state[0, ::FRAME_STEP],
        tokens=tokens[0],
        scores=outputs.logits[0, :, ::TOKEN_STEP],
        times=result["token_timestamps"][0],
    )


if __name__ == "__main__":
    record()
