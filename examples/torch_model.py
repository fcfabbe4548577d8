"""A model in PyTorch: a limit surface, and a tip that never slips."""

import torch

from push_dynamics import Prediction, Query


class StickingTip(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.friction_radius = torch.nn.Parameter(torch.tensor(1.2))  # In radii of gyration.

    @torch.no_grad()
    def rollout(self, query: Query) -> Prediction:
        footprint, pushes = query.footprint, torch.tensor(query.pushes)  # (K, H, 4)
        travel = torch.tensor(footprint.contact_travels(query.pushes, query.pusher_radius_m))
        start, end = torch.view_as_complex(pushes.unflatten(-1, (2, 2))).unbind(-1)  # Points as x + iy.
        heading, centre = torch.sgn(end - start), complex(*footprint.centroid)
        lever = end - (travel - query.pusher_radius_m) * heading - centre  # To the contact.
        inertia = (self.friction_radius * footprint.gyration_radius_m) ** 2 + lever.abs() ** 2
        turn = torch.ones_like(lever)
        for _ in range(8):
            turn = turn * torch.exp(1j * travel / 8 * ((turn * lever).conj() * heading).imag / inertia)
        shift = travel * heading + (1 - turn) * (lever + centre)  # The contact moves with the tip.
        motions = torch.stack([shift.real, shift.imag, turn.angle()], dim=-1)
        slant = 0.1 + (torch.sgn(lever).conj() * heading).imag.abs()  # A glancing push may slip.
        stds = (0.3 * slant * travel)[..., None] * torch.tensor([1, 1, 1 / footprint.gyration_radius_m])
        return Prediction(motions.numpy(), stds.numpy())
