"""BERT-base and ResNet-50 in float16, with seeded random weights. Each body writes into its last tensor."""

import torch
from torchvision.models import resnet50
from transformers import BertConfig, BertModel

torch.backends.cudnn.benchmark = True
torch.manual_seed(0)
bert = BertModel(BertConfig()).eval().to("cuda", torch.float16)
resnet = resnet50().eval().to("cuda", torch.float16, memory_format=torch.channels_last)


@torch.inference_mode()
def embed(tokens: torch.Tensor, embeddings: torch.Tensor) -> None:
    # During a capture, bert(tokens) would build an attention mask, which tokens without padding do not need.
    states = bert.encoder(bert.embeddings(tokens)).last_hidden_state
    embeddings.copy_(bert.pooler(states))


@torch.inference_mode()
def classify(images: torch.Tensor, scores: torch.Tensor) -> None:
    """The images are bytes, by row, column and channel, which is the layout of channels_last."""
    scores.copy_(resnet(images.permute(0, 3, 1, 2).half() / 255))
