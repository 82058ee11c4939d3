"""The SOAP optimiser: Adam, in the axes along which each layer's gradients are uncorrelated."""

import torch
from torch import Tensor


class Soap:
    """For one stack of matrices. `step` keeps all its state on the device, so that a CUDA graph can replay it."""

    def __init__(self, weights: Tensor) -> None:
        def identities(side: int) -> Tensor:
            return torch.eye(side, device=weights.device).repeat(len(weights), 1, 1)

        self.weights = weights
        self.left, self.right = identities(weights.shape[1]), identities(weights.shape[2])
        self.left_spread, self.right_spread = 0 * self.left, 0 * self.right
        self.momentum, self.variance = torch.zeros_like(weights), torch.zeros_like(weights)

    @torch.no_grad()
    def step(self, gradient: Tensor, rate: Tensor, decay: float) -> None:
        self.left_spread.baddbmm_(gradient, gradient.mT, beta=0.995)
        self.right_spread.baddbmm_(gradient.mT, gradient, beta=0.995)
        self.momentum.lerp_(gradient, 0.05)
        self.variance.lerp_((self.left.mT @ gradient @ self.right).square(), 0.01)
        turned = (self.left.mT @ self.momentum @ self.right) / (self.variance.sqrt() + 1e-12)
        update = self.left @ turned.clamp_(-1, 1) @ self.right.mT
        self.weights.sub_(update.add_(self.weights, alpha=decay).mul_(rate))

    def spreads(self) -> list[Tensor]:
        """What `axes_of` takes, in the host's memory."""
        return [self.left_spread.cpu(), self.right_spread.cpu()]

    @torch.no_grad()
    def turn_to(self, axes: list[Tensor]) -> None:
        left, right = (side.to(self.weights.device) for side in axes)
        self.variance.copy_((left.mT @ self.left).square() @ self.variance @ (self.right.mT @ right).square())
        self.left.copy_(left)
        self.right.copy_(right)


def axes_of(spreads: list[Tensor]) -> list[Tensor]:
    return [torch.linalg.eigh(spread.double())[1].float() for spread in spreads]
