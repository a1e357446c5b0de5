import type { AnyTrial } from '../result/result.js';
import { html } from './html.js';

/** The CSS class that gives a trial its colour. */
export function colourOf({ arrangement }: AnyTrial): string {
  if (arrangement === 'preemption') return 'preemption';
  return arrangement === 'partition' ? 'urgent0' : 'unsplit';
}

/** A shape takes its colour from `--c`, which its own class or its group's sets. */
export const STYLE = html`<style>
  :root {
    color-scheme: light dark;
    --page: #f4f5f7; --card: #fff; --ink: #171c24; --soft: #5c6675; --rule: #e3e6eb; --good: #0b7d55; --warn: #8a5300;
  }
  @media (prefers-color-scheme: dark) {
    :root { --page: #0e1116; --card: #171b22; --ink: #e8ebf0; --soft: #98a2b3; --rule: #2a303a; --good: #4ccf9b; --warn: #f0b64f; }
  }
  .urgent0 { --c: #e8590c } .urgent1 { --c: #e5a400 } .urgent2 { --c: #d6336c } .urgent3 { --c: #a0623a }
  .bulk0 { --c: #4387e0 } .bulk1 { --c: #15aabf } .bulk2 { --c: #8465e8 } .bulk3 { --c: #5aa84f }
  .preemption { --c: #9c4fd6 }
  .unsplit { --c: var(--soft) } .request { --c: color-mix(in srgb, var(--ink) 85%, var(--card)) } .copy { --c: #9aa5b4 } .good { --c: var(--good) }

  * { box-sizing: border-box; margin: 0; min-width: 0 }
  body {
    max-width: 1200px; margin: auto; padding: 20px 24px 28px; display: grid; gap: 14px;
    background: var(--page); color: var(--ink); font: 15px/1.45 Inter, system-ui, sans-serif; overflow-wrap: anywhere;
  }
  section { padding: 20px 24px; border: 1px solid var(--rule); border-radius: 12px; background: var(--card) }
  h1 { margin-bottom: 6px; font-size: 30px; line-height: 1.15; letter-spacing: -.02em; text-wrap: balance }
  h2 { font-size: 17px; letter-spacing: -.01em }
  h2.rate { margin: 14px 4px 0; font-size: 22px }
  h2 + .note { margin-bottom: 14px }
  header, footer, .note { color: var(--soft); font-size: 13px }
  header { display: flex; flex-wrap: wrap; justify-content: space-between; gap: 2px 24px; padding: 0 4px }
  header b { color: var(--ink) }
  footer { padding: 0 4px }
  .warning { padding: 12px 24px; border: 2px solid; border-radius: 12px; color: var(--warn); font-weight: 600 }
  .caveats { margin-top: 8px; padding-left: 18px; color: var(--warn); font-size: 14px }
  .halves { display: grid; grid-template-columns: 1fr 1fr; gap: 20px 36px; align-items: center }

  .tiles { display: grid; grid-auto-flow: column; grid-auto-columns: 1fr; gap: 8px }
  .tiles div { padding-left: 10px; border-left: 3px solid var(--c) }
  .tiles b { display: block; white-space: nowrap; font-size: 26px; line-height: 1.25; letter-spacing: -.02em }
  .tiles :is(.urgent0, .preemption) b { color: var(--c) }
  .sms { display: flex; gap: 2px; height: 16px; margin: 18px 0 5px }
  .sms i { flex: 1; border-radius: 2px; background: var(--c) }
  .ends { display: flex; justify-content: space-between }

  .scrolls { overflow-x: auto }
  table { width: 100%; border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums; white-space: nowrap }
  th { color: var(--soft); font-weight: 500 }
  th, td { padding: 8px 4px; border-bottom: 1px solid var(--rule); text-align: right }
  tr > :first-child { text-align: left }
  .trials td:last-child { color: var(--soft) }
  tr.recommended td { background: color-mix(in srgb, var(--good) 9%, transparent); font-weight: 600 }
  .trials .recommended td:last-child { color: var(--good) }

  svg { display: block; width: 100%; overflow: visible }
  .plot { padding: 8px 8px 24px 54px }
  .plot + .note { padding-left: 46px; text-align: center }
  .grid { stroke: var(--rule) } .axis { stroke: var(--soft) }
  .tick { fill: var(--soft); font-size: 11px }
  .label { fill: var(--c); font-size: 12px; font-weight: 600; stroke: var(--card); stroke-width: 3; paint-order: stroke }
  .met { fill: var(--good); opacity: .06 }
  .target { stroke: var(--good); stroke-width: 1.5; stroke-dasharray: 6 4 }
  .ideal { stroke: var(--soft); stroke-dasharray: 3 3 }
  .curve { stroke: var(--c); stroke-width: 2; stroke-linecap: round }
  .stem { stroke: var(--c); stroke-width: 1.5; opacity: .35 }
  .foot { fill: var(--c); opacity: .6 }
  .point { fill: var(--c); stroke: var(--card) }
  .hollow { fill: var(--card); stroke: var(--c); stroke-width: 2 }
  .halo { fill: var(--card); stroke: var(--good); stroke-width: 2 }
  .narrow { display: none }

  .panels { display: grid; grid-template-columns: repeat(auto-fill, minmax(240px, 1fr)); gap: 16px 24px }
  .name { display: block; overflow: hidden; text-overflow: ellipsis; white-space: nowrap; font-size: 14px }
  .name::before { content: ''; display: inline-block; width: 10px; height: 10px; margin-right: 6px; border-radius: 2px; background: var(--c) }
  .legend { display: flex; flex-wrap: wrap; gap: 2px 18px; margin-bottom: 10px }
  .legend .name { max-width: 260px; font-size: 13px }

  details { border-top: 1px solid var(--rule) }
  summary { padding: 8px 0; cursor: pointer; font-size: 14px }
  summary .note { margin-left: 8px }
  .timeline { display: grid; grid-template-columns: 124px 1fr; align-items: center; gap: 3px 0; padding: 0 16px 28px 0 }
  .band { background: var(--page) }
  .bar { fill: var(--c); rx: 1.5px }
  .bar[class*=bulk] { stroke: var(--page); stroke-width: .5 }

  @media (max-width: 1099px) { .halves { grid-template-columns: 1fr } }
  @media (max-width: 599px) {
    body { padding: 12px 10px } section { padding: 16px 14px }
    h1 { font-size: 24px } .tiles { grid-auto-flow: row; grid-template-columns: repeat(auto-fit, minmax(120px, 1fr)); gap: 8px } .tiles div { padding-left: 8px } .tiles b { font-size: 18px }
    .sms { gap: 0 } .sms i { border-radius: 0 }
    .narrow { display: inline } .wide { display: none }
    .trials tr > :is(:nth-child(2), :nth-child(4), :nth-child(5)) { display: none }
    .timeline { grid-template-columns: 1fr }
  }
</style>`;
