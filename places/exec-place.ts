import { ContextPlace } from './context-place.js';
import { deviceCount } from './devices.js';
import { host } from './host-place.js';
import type { BorrowOptions, GpuPlace, HostPlace } from './place.js';
import { invalid } from './validation.js';

/** Where a task runs. There is one object for each context, so `===` compares places. */
export type ExecPlace = HostPlace | GpuPlace;

export const ExecPlace = Object.freeze({
  /** The CPU. It needs no driver. */
  host: (): HostPlace => host,

  /** A whole device, through its primary context. Throws `NO_DEVICE` if there is none. */
  device: (ordinal: number): GpuPlace => ContextPlace.ofDevice(ordinal),

  /** 0 without a driver. */
  deviceCount: (): number => deviceCount(),

  /** Borrows a `CUcontext`, until `release()`. It is never destroyed by execplace. */
  fromContext: (handle: bigint, options: BorrowOptions = {}): GpuPlace =>
    ContextPlace.borrow('CUcontext', handle, options),

  /** Borrows a `CUgreenCtx`. It gives the same place as its converted `CUcontext` does. */
  fromGreenContext: (handle: bigint, options: BorrowOptions = {}): GpuPlace =>
    ContextPlace.borrow('CUgreenCtx', handle, options),
});

/** The implementation of an open place, or undefined for the host. */
export function contextOf(subject: string, place: unknown): ContextPlace | undefined {
  if (place instanceof ContextPlace) return place.checkOpen();
  if (place !== host) throw invalid(subject, 'an execution place, such as ExecPlace.device(0)', place);
  return undefined;
}
