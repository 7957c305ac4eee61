import { Problem } from '../errors.js';
import { SECOND } from '../time.js';

const MAX_WAIT = 30 * SECOND;

const full = (): Problem =>
  new Problem(503, 'The service is busy with other large requests. Nothing was stored; try again shortly');

/** Gives back the room that was taken, but for what is to be kept. It may be called more than once. */
export type Leave = (keep?: number) => void;

/** Bounds the memory that large requests take together. They wait their turn, and past a short line are turned away. */
export class Gate {
  private readonly waiting: { weight: number; admit(): void }[] = [];

  constructor(
    private room: number,
    private readonly longestLine = 32,
  ) {}

  get hasLine(): boolean {
    return this.waiting.length > 0;
  }

  enter(weight: number): Promise<Leave> {
    return new Promise((resolve, reject) => {
      if (this.waiting.length >= this.longestLine) return reject(full());
      const entry = {
        weight,
        admit: (): void => {
          clearTimeout(timer);
          resolve(this.wayOut(weight));
        },
      };
      const timer = setTimeout(() => {
        this.waiting.splice(this.waiting.indexOf(entry), 1);
        reject(full());
        this.admitNext();
      }, MAX_WAIT);
      this.waiting.push(entry);
      this.admitNext();
    });
  }

  private wayOut(weight: number): Leave {
    let held = weight;
    return (keep = 0) => {
      const freed = Math.max(held - keep, 0);
      held -= freed;
      this.room += freed;
      this.admitNext();
    };
  }

  private admitNext(): void {
    for (let next = this.waiting[0]; next && next.weight <= this.room; next = this.waiting[0]) {
      this.waiting.shift();
      this.room -= next.weight;
      next.admit();
    }
  }
}
