// Reads a process's position in its job from the variables that torchrun, Open MPI and Slurm set.

interface Launcher {
  readonly rank: string;
  readonly size: string;
  readonly localRank: string;
  /** The variables that together tell this job from others. */
  readonly job: readonly string[];
}

/** The innermost launcher comes first, since torchrun and mpirun are often started under Slurm. */
const LAUNCHERS: readonly Launcher[] = [
  { rank: 'RANK', size: 'WORLD_SIZE', localRank: 'LOCAL_RANK', job: ['MASTER_ADDR', 'MASTER_PORT'] },
  {
    rank: 'OMPI_COMM_WORLD_RANK',
    size: 'OMPI_COMM_WORLD_SIZE',
    localRank: 'OMPI_COMM_WORLD_LOCAL_RANK',
    job: ['PMIX_NAMESPACE'],
  },
  {
    rank: 'SLURM_PROCID',
    size: 'SLURM_NTASKS',
    localRank: 'SLURM_LOCALID',
    job: ['SLURM_JOB_ID', 'SLURM_STEP_ID'],
  },
];

export interface JobPosition {
  readonly rank?: number;
  readonly size?: number;
  /** The rank among the processes on this host. */
  readonly localRank?: number;
  /** Empty if the launcher does not identify the job. */
  readonly jobId: string;
}

function readInteger(name: string): number | undefined {
  const text = process.env[name];
  if (!text) return undefined;
  if (!/^\d+$/.test(text))
    throw new RangeError(`The environment variable ${name} must be an integer, not "${text}".`);
  return Number(text);
}

export function readJobPosition(): JobPosition {
  const launcher = LAUNCHERS.find(({ rank, size }) => process.env[rank] && process.env[size]);
  if (!launcher) return { jobId: '' };
  return {
    rank: readInteger(launcher.rank),
    size: readInteger(launcher.size),
    localRank: readInteger(launcher.localRank),
    jobId: launcher.job.flatMap((name) => process.env[name] || []).join('-'),
  };
}
