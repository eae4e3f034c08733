import Big from 'big.js';
import { later } from '../base/time.js';
import { chargesOf, type Case } from '../policy/authorize.js';
import { keyOf, useOf } from './charges.js';
import type { Fate } from './entry.js';
import type { Charge, Usage } from './limit.js';

interface Total {
  unknown: Big;
  spent: Big;
  /** What `spent` is made of, oldest first, from `first` on. */
  amounts: { at: string; amount: string }[];
  first: number;
}

/** Totals in memory, for trying a policy out. It is told and asked in the order of time. */
export class Tally {
  private readonly totals = new Map<string, Total>();

  add(charges: Charge[], fate: Fate, at: string): void {
    for (const charge of charges) {
      const total = this.totalOf(charge);
      if (fate === 'kept') total.unknown = total.unknown.plus(charge.amount);
      if (fate !== 'spent') continue;
      total.spent = total.spent.plus(charge.amount);
      total.amounts.push({ at, amount: charge.amount });
    }
  }

  /** The case with these totals among its grounds. A grant's total stays as it was. */
  measure(input: Case): Case {
    const { grounds, now } = input;
    const ofRules = chargesOf(input).flatMap((charge) =>
      charge.rule ? useOf(charge, { ...this.usage(charge, now), roomAt: this.roomAt(charge) }) : [],
    );
    const ofGrants = grounds.limits?.filter(({ grant }) => grant) ?? [];
    return { ...input, grounds: { ...grounds, limits: [...ofRules, ...ofGrants] } };
  }

  private usage(charge: Charge, now: string): Usage {
    const total = this.totalOf(charge);
    const start = charge.windowMs ? later(now, -charge.windowMs) : '';
    for (let oldest; (oldest = total.amounts[total.first]) && oldest.at <= start; total.first++)
      total.spent = total.spent.minus(oldest.amount);
    const { spent, unknown } = total;
    return { used: spent.plus(unknown).toFixed(), unknown: unknown.gt(0) ? unknown.toFixed() : undefined };
  }

  /** When enough will have left the window for a charge that does not fit now. */
  private roomAt(charge: Charge): string | undefined {
    const { spent, unknown, amounts, first } = this.totalOf(charge);
    if (!charge.windowMs || !charge.max) return undefined;
    let excess = spent.plus(unknown).plus(charge.amount).minus(charge.max);
    const last = excess.gt(0) && amounts.slice(first).find(({ amount }) => (excess = excess.minus(amount)).lte(0));
    return last ? later(last.at, charge.windowMs) : undefined;
  }

  private totalOf(charge: Charge): Total {
    const total = this.totals.get(keyOf(charge)) ?? { unknown: new Big(0), spent: new Big(0), amounts: [], first: 0 };
    this.totals.set(keyOf(charge), total);
    return total;
  }
}
