"""From --gpus, --accelerator and --devices, and from the launcher, to what the Trainer needs."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import torch
import torch.distributed
from pytorch_lightning.plugins.environments import (
    ClusterEnvironment,
    LightningEnvironment,
    SLURMEnvironment,
    TorchElasticEnvironment,
)
from pytorch_lightning.strategies import DDPStrategy

from signal_task import memory
from signal_task.config import Config
from signal_task.config.parts import mixers_of
from signal_task.errors import UserError
from signal_task.registry import built_in
from signal_task.system.devices import count_of, find_gpu
from signal_task.tasks import Task
from signal_task.training.reproducibility import useful_threads

RENDEZVOUS = "SIGNAL_TASK_RENDEZVOUS"  # names a file at which the ranks meet
RANKS = ("RANK", "LOCAL_RANK", "NODE_RANK", "GROUP_RANK", "WORLD_SIZE")
LOOPBACK = {"linux": "lo", "darwin": "lo0"}  # Windows has no such name
SPECIAL_STEPS = 0xFFFFFFF0  # from here on, SLURM's step ids are its batch and interactive shells


@dataclass(frozen=True)
class Hardware:
    accelerator: str
    devices: int  # on each node
    nodes: int
    threads: int  # in each process
    cluster: ClusterEnvironment
    notice: str | None = None

    @property
    def processes(self) -> int:
        return self.devices * self.nodes

    @property
    def is_main(self) -> bool:
        """Whether this is the one process that writes and prints."""
        return self.processes == 1 or self.cluster.local_rank() == self.cluster.node_rank() == 0


def choose_hardware(config: Config, task: Task) -> Hardware:
    """It removes variables that belong to no launcher, so the caller must restore them."""
    accelerator, asked, notice = config.accelerator or "cpu", config.gpus or config.devices, None
    if config.wants_gpu:
        accelerator, problem = find_gpu(config.accelerator)
        if problem and config.accelerator:
            raise UserError(f"accelerator {config.accelerator} was asked for, but {problem}")
        if problem:
            asked, notice = None, f"No GPU to use, as {problem}. Training on the CPU."
    devices, nodes, cluster = _launch(asked, config.num_nodes)
    present = count_of(accelerator)
    if accelerator != "cpu" and devices > present:
        raise UserError(f"{devices} {accelerator} device(s) asked for; this machine has {present}")
    if config.batchsize % (devices * nodes):
        raise UserError(
            f"batchsize ({config.batchsize}) must divide among {devices * nodes} processes"
        )
    if accelerator == "cuda":  # asking for a card's free memory would open a context on it
        sizes = [torch.cuda.get_device_properties(i).total_memory for i in range(devices)]
        memory.require_for_training(config, task, devices * min(sizes))
    else:
        memory.require_for_training(config, task)
        memory.require((devices - 1) * memory.PROCESS, f"starting {devices} processes", "use fewer")
    threads = useful_threads(config, task, devices)
    return Hardware(accelerator, devices, nodes, threads, cluster, notice)


def _launch(devices: int | None, nodes: int) -> tuple[int, int, ClusterEnvironment]:
    env = os.environ
    if TorchElasticEnvironment.detect() and {"LOCAL_WORLD_SIZE", "WORLD_SIZE"} <= env.keys():
        local, world = int(env["LOCAL_WORLD_SIZE"]), int(env["WORLD_SIZE"])
        if devices not in (None, local) or nodes not in (1, world // local):
            raise UserError(
                f"devices or num_nodes contradicts torchrun's {world} processes, {local} a node"
            )
        return local, world // local, TorchElasticEnvironment()
    devices = devices or 1
    if devices * nodes > 1 and (tasks := _srun_tasks(nodes)) > 1:
        each = env.setdefault("SLURM_NTASKS_PER_NODE", str(devices))  # Lightning insists on it
        used = env.get("SLURM_STEP_NUM_NODES") or env.get("SLURM_NNODES") or str(nodes)
        if (tasks, each, used) != (devices * nodes, str(devices), str(nodes)):
            raise UserError(
                f"SLURM started {tasks} tasks on {used} node(s), but devices is {devices} and "
                f"num_nodes is {nodes}; give srun --nodes {nodes} --ntasks-per-node {devices}"
            )
        env["SLURM_NNODES"] = used
        return devices, nodes, SLURMEnvironment(auto_requeue=False)
    if nodes > 1 and not {"MASTER_ADDR", "MASTER_PORT", "NODE_RANK"} <= env.keys():
        raise UserError(
            "num_nodes needs torchrun, srun, or MASTER_ADDR, MASTER_PORT and NODE_RANK to be set"
        )
    launched = devices * nodes > 1 and "MASTER_ADDR" in env
    for name in list(env):
        if name.startswith("SLURM_") or (name in RANKS and not launched):
            del env[name]  # Lightning would wait for other ranks, or resume from a stray file
    return devices, nodes, LightningEnvironment()


def _srun_tasks(nodes: int) -> int:
    """How many copies of this command run. A batch script sees the job's tasks, yet is alone."""
    env = os.environ
    step = env.get("SLURM_STEP_ID") or env.get("SLURM_STEPID", "")
    in_step = (step.isdigit() and int(step) < SPECIAL_STEPS) or env.get("SLURM_PROCID", "0") != "0"
    if not (in_step or (nodes > 1 and RENDEZVOUS in env)):
        return 1
    return int(env.get("SLURM_STEP_NUM_TASKS") or env.get("SLURM_NTASKS") or 1)


class FileRendezvousDDP(DDPStrategy):
    """Meets at a file if one is named. Torch's usual TCP store listens on every interface."""

    def setup_distributed(self) -> None:
        if RENDEZVOUS in os.environ:
            self.set_world_ranks()
            torch.distributed.init_process_group(
                self._get_process_group_backend(),
                store=torch.distributed.FileStore(os.environ[RENDEZVOUS], self.world_size),
                rank=self.global_rank,
                world_size=self.world_size,
            )
        super().setup_distributed()


@contextmanager
def strategy_for(hardware: Hardware, config: Config) -> Iterator[DDPStrategy | str]:
    if hardware.processes == 1:
        yield "auto"
        return
    with ExitStack() as cleanup:
        if hardware.nodes == 1:
            if sys.platform in LOOPBACK:
                os.environ.setdefault("GLOO_SOCKET_IFNAME", LOOPBACK[sys.platform])
            if not hardware.cluster.creates_processes_externally:
                # Not in a folder of its own: a rank that finds that gone waits for five minutes.
                handle, os.environ[RENDEZVOUS] = tempfile.mkstemp(prefix="signal-task-")
                os.close(handle)
                cleanup.callback(Path(os.environ[RENDEZVOUS]).unlink, missing_ok=True)
        try:
            own_mixers = not all(map(built_in, mixers_of(config)))  # They may leave keys unread.
            yield FileRendezvousDDP(find_unused_parameters=own_mixers)
        finally:
            if torch.distributed.is_initialized():
                torch.distributed.destroy_process_group()
