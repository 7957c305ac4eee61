// Sends a batch. An ordinary one is a single request that commits by itself, so that no lock waits on this process.
import type { Step } from '../batch.js';
import { chunks } from '../lists.js';
import { PARAMETERS_A_REQUEST, type Run, rowsOf } from './request.js';
import { type Piece, piecesOf, Script } from './steps.js';

export const MESSAGES_A_REQUEST = 25;
/** All the sets of one request are padded to the same one of these sizes, so that few plans are compiled. */
const SIZES = [1, 4, 12, MESSAGES_A_REQUEST];
const OWN_SIZES = [...SIZES, 50, 100, 250, 500];
const ROWS_A_STATEMENT = 250;

export interface Channel {
  run: Run;
  /** Runs `work` in a transaction that this process holds open. */
  inTransaction(work: (run: Run) => Promise<void>): Promise<void>;
}

async function send(run: Run, script: Script, commits: boolean): Promise<void> {
  const result = await run(script.text({ commits }), script.parameters.bind);
  if (!script.newIds.size) return;
  const made = new Map(rowsOf<{ place: number; id: number }>(result).map(({ place, id }) => [place, id]));
  for (const [newId, place] of script.newIds) newId.value = made.get(place) ?? Number.NaN;
}

function scriptOf(pieces: Piece[], sizeOf: (piece: Piece) => number): Script | undefined {
  const script = new Script();
  for (const piece of pieces) piece.write(script, piece.rows, piece.isSingle ? 1 : sizeOf(piece));
  return script.parameters.count <= PARAMETERS_A_REQUEST ? script : undefined;
}

/** A batch of an unusual shape, such as one message with hundreds of recipients, gets a size for each set. */
function asOneScript(pieces: Piece[]): Script | undefined {
  const size = SIZES.find((usual) => pieces.every(({ rows, rowsAMessage }) => rows.length <= usual * rowsAMessage));
  const usual = size && scriptOf(pieces, ({ rowsAMessage }) => size * rowsAMessage);
  if (usual) return usual;
  const ownSize = ({ rows }: Piece): number => OWN_SIZES.find((own) => rows.length <= own) ?? rows.length;
  const mayFit = pieces.reduce((sum, piece) => sum + ownSize(piece) * piece.width, 0) <= PARAMETERS_A_REQUEST;
  return mayFit ? scriptOf(pieces, ownSize) : undefined;
}

async function sendInParts(run: Run, pieces: Piece[]): Promise<void> {
  for (const piece of pieces) {
    // A few parameters go to counts and places.
    const size = piece.isSingle ? 1 : Math.min(Math.floor((PARAMETERS_A_REQUEST - 10) / piece.width), ROWS_A_STATEMENT);
    for (const rows of piece.rows.length ? chunks(piece.rows, size) : [[]]) {
      const script = new Script();
      piece.write(script, rows, size);
      await send(run, script, false);
    }
  }
}

export async function commitSteps({ run, inTransaction }: Channel, steps: Step[]): Promise<void> {
  if (!steps.length) return;
  const pieces = steps.flatMap(piecesOf);
  const script = asOneScript(pieces);
  await (script ? send(run, script, true) : inTransaction((inside) => sendInParts(inside, pieces)));
}
