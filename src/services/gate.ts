import { Problem } from '../errors.js';
import { SECOND } from '../time.js';

const MAX_WAITING = 32;
const MAX_WAIT = 30 * SECOND;

const full = (): Problem =>
  new Problem(503, 'The service is busy with other large requests. Nothing was stored; try again shortly');

/** Bounds the memory that large requests take together. They wait their turn, and past a short line are turned away. */
export class Gate {
  private readonly waiting: { weight: number; admit(): void }[] = [];

  constructor(private room: number) {}

  /** Resolves with the function that gives the room back. */
  enter(weight: number): Promise<() => void> {
    return new Promise((resolve, reject) => {
      if (this.waiting.length >= MAX_WAITING) return reject(full());
      const entry = {
        weight,
        admit: (): void => {
          clearTimeout(timer);
          resolve(() => {
            this.room += weight;
            this.admitNext();
          });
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

  private admitNext(): void {
    for (let next = this.waiting[0]; next && next.weight <= this.room; next = this.waiting[0]) {
      this.waiting.shift();
      this.room -= next.weight;
      next.admit();
    }
  }
}
