"""The logit lens and the circuits, with their figures."""

from matplotlib.figure import Figure

from signal_task.errors import UserError
from signal_task.results.explanations import Circuits, Lens
from signal_task.views.charts.inside import circuits_figure, lens_figure


class DrawnLens(Lens):
    def plot(self) -> Figure:
        chances = self.logits.float().softmax(-1).numpy()
        return lens_figure(chances, self.sites, self.outputs, self.classes, self.notes)


class DrawnCircuits(Circuits):
    def plot(self, layer: int = 0, head: int = 0) -> Figure:
        layers, heads = self.qk.shape[:2]
        if layer not in range(layers) or head not in range(heads):
            raise UserError(f"this model has layers 0 to {layers - 1} and heads 0 to {heads - 1}")
        qk, ov = (matrices[layer, head].float().numpy() for matrices in (self.qk, self.ov))
        name = f"layer {layer}, head {head}"
        return circuits_figure(name, qk, ov, self.tokens, self.classes, self.notes)
