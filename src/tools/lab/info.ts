// What this machine has for execplace, and what to do about what it lacks.
import { addon, type DriverDescription, type NvrtcInfo } from '../../../native/binding.js';
import { ExecPlaceError } from '../../../native/errors.js';
import { limitsOf } from '../../../places/devices.js';
import { ExecPlace } from '../../../places/exec-place.js';
import { compileForDevice, compileForHost } from '../../work/kernels/compiler.js';
import { findNvrtc } from '../../work/kernels/nvrtc/discovery.js';
import { headerFoldersOf, originOf } from '../../work/kernels/nvrtc/layout.js';
import { partitionSizesOf } from './partition-sizes.js';
import { versionName } from './result/wording.js';

export interface DeviceInfo {
  readonly ordinal: number;
  readonly name: string;
  /** Such as `'9.0'`. */
  readonly capability: string;
  readonly memoryBytes: number;
  readonly sms: number;
  /** Each size that a partition can have while it leaves some SMs over. Empty without green contexts. */
  readonly partitionSizes: readonly number[];
}

export interface Problem {
  readonly part: 'driver' | 'nvrtc' | 'device' | 'partitions' | 'compiler';
  /** The cause, and the remedy. */
  readonly message: string;
}

/** What a machine has, and what it lacks. */
export interface Installation {
  /** If so, the driver, NVRTC and the devices are the simulator's. */
  readonly simulated: boolean;
  /** The CUDA version, such as `'12.4'`, or null if it is missing. */
  readonly driver: string | null;
  readonly nvrtc: string | null;
  /** Where NVRTC and the folders of its headers were found. Null if it is missing or simulated. */
  readonly nvrtcFiles: {
    readonly origin: 'toolkit' | 'conda' | 'pip';
    readonly library: string;
    readonly headers: readonly string[];
  } | null;
  /** Whether a C++ compiler can build kernels for the host place and the simulator. */
  readonly hostKernels: boolean;
  readonly devices: readonly DeviceInfo[];
  readonly problems: readonly Problem[];
}

const EMPTY_KERNEL = { text: '__global__ void empty() {}', name: 'empty', options: [], headers: [] };

/** Tries each part. It opens every device, and compiles an empty kernel for each and for the host. */
export async function info(): Promise<Installation> {
  const problems: Problem[] = [];
  async function attempt<Value>(part: Problem['part'], probe: () => Value | Promise<Value>, prefix = '') {
    try {
      return await probe();
    } catch (error) {
      // A misspelt EXECPLACE_DRIVER is a mistake, and says nothing about the machine.
      if (!(error instanceof ExecPlaceError) || error.code === 'INVALID_ARGUMENT') throw error;
      problems.push({ part, message: prefix + error.message });
      return undefined;
    }
  }

  const driver = await attempt('driver', addon.describeDriver);
  if (driver) await attempt('driver', () => checkCalls(driver));
  // Which NVRTC library to look for depends on the driver's version.
  const nvrtc = driver && (await attempt('nvrtc', findNvrtc));
  const realNvrtc = nvrtc?.isSimulator ? undefined : nvrtc;
  const count = driver && (await attempt('device', countDevices));

  const devices: DeviceInfo[] = [];
  for (let ordinal = 0; ordinal < (count ?? 0); ordinal++) {
    const place = await attempt('device', () => ExecPlace.device(ordinal), `Cannot open device ${ordinal}: `);
    if (!place) continue;
    const sizes = await attempt('partitions', () => partitionSizesOf(ordinal), `Cannot split ${place}: `);
    const { capability, totalBytes } = limitsOf(ordinal);
    if (realNvrtc) {
      await attempt(
        'nvrtc',
        () => compileForDevice(EMPTY_KERNEL, capability),
        `Cannot compile for ${place}: `,
      );
    }
    devices.push({
      ordinal,
      name: addon.deviceName(ordinal),
      capability: (capability / 10).toFixed(1),
      memoryBytes: totalBytes,
      sms: place.smCount,
      partitionSizes: sizes ?? [],
    });
  }

  const built = await attempt('compiler', () => compileForHost(EMPTY_KERNEL), 'Cannot build host kernels: ');
  return {
    simulated: driver?.isSimulator ?? false,
    driver: driver ? versionName(driver.version) : null,
    nvrtc: nvrtc ? versionName(nvrtc.version) : null,
    nvrtcFiles: realNvrtc ? await filesOf(realNvrtc) : null,
    hostKernels: built !== undefined,
    devices,
    problems,
  };
}

async function filesOf(nvrtc: NvrtcInfo): Promise<Installation['nvrtcFiles']> {
  return { origin: originOf(nvrtc), library: nvrtc.path, headers: await headerFoldersOf(nvrtc) };
}

function checkCalls({ missingCalls }: DriverDescription): void {
  const names = Object.keys(missingCalls);
  if (names.length === 0) return;
  const version = versionName(Math.max(...Object.values(missingCalls)));
  throw new ExecPlaceError(
    'UNSUPPORTED',
    `The driver lacks ${names.join(', ')}. What does not need these still works. For the rest, update the NVIDIA driver to one for CUDA ${version} or later`,
  );
}

function countDevices(): number {
  const count = addon.deviceCount();
  if (count > 0) return count;
  throw new ExecPlaceError(
    'NO_DEVICE',
    'The driver shows no device. Check nvidia-smi and CUDA_VISIBLE_DEVICES',
  );
}
