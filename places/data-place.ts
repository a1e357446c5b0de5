import { Described } from './describing.js';
import { checkDevice } from './devices.js';

/** Where a copy of logical data lives. There is one object for each, so `===` compares them. */
export class DataPlace extends Described {
  static readonly #host = new DataPlace('host', undefined, 0);
  static readonly #managed = new DataPlace('managed', undefined, 1);
  static readonly #devices: DataPlace[] = [];

  readonly kind: 'host' | 'device' | 'managed';
  readonly device: number | undefined;
  /** @internal A small dense number, to index arrays by data place. */
  readonly index: number;

  private constructor(kind: DataPlace['kind'], device: number | undefined, index: number) {
    super();
    this.kind = kind;
    this.device = device;
    this.index = index;
  }

  /** Host memory. It is pinned once a GPU needs it, and kernels can use it in place. */
  static host(): DataPlace {
    return DataPlace.#host;
  }

  /** A device's memory, which all its partitions and contexts share. */
  static device(ordinal: number): DataPlace {
    const device = checkDevice(ordinal);
    DataPlace.#devices[device] ??= new DataPlace('device', device, 2 + device);
    return DataPlace.#devices[device];
  }

  /** Managed memory, which the driver moves between the host and the devices page by page. */
  static managed(): DataPlace {
    checkDevice(0);
    return DataPlace.#managed;
  }

  override toString(): string {
    return this.kind === 'device' ? `the memory of device ${this.device}` : `${this.kind} memory`;
  }
}
