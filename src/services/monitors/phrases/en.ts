import type { Phrases } from './phrases.js';

export const en: Phrases = {
  rules: {
    MAILQ_STUCK: { title: 'Mail queue', counted: 'Stuck messages' },
    SKD_HEALTH: { title: 'Scheduled jobs', counted: 'Failed or hung runs' },
    SEND_REPEAT: { title: 'Repeated attempts', counted: 'Unsent messages' },
    SKD_MISSED: { title: 'Missed jobs', counted: 'Jobs that did not run' },
    MAIL_REFUSED: { title: 'Refused mail', counted: 'Messages that did not reach everyone' },
  },
  subject: ({ title, counted }, date, total) => `[${title}] ${date} ${counted}: ${total}`,
  test: '[Test]',
  checkedAt: 'Checked at',
  thresholds: {
    stuckHours: 'Stale after (hours)',
    lookbackHours: 'Look-back (hours)',
    hungMinutes: 'Hung after (minutes)',
    maxRepeat: 'Attempts allowed',
    waitingMinutes: 'Waiting allowed (minutes)',
  },
  columns: {
    id: 'Id',
    condition: 'Condition',
    to: 'Recipient',
    subject: 'Subject',
    retries: 'Retries/limit',
    repeat: 'Attempts',
    createdAt: 'Created',
    lastError: 'Last error',
    method: 'Method',
    param1: 'Parameter 1',
    startedAt: 'Started',
    endedAt: 'Ended',
    status: 'Status',
    schedule: 'Schedule',
    cron: 'Cron',
    dueAt: 'Was due',
    lastRun: 'Last run',
  },
  conditions: {
    orphan_lock: [
      'Orphan lock',
      'No worker has taken back an expired lease, so probably no mail is leaving at all. Open /health and start a worker; the messages then go by themselves.',
    ],
    stale: [
      'Stale',
      'Look for a paused account in the console and fix its cause. If other mail is leaving, read the last error of these messages.',
    ],
    dead: [
      'Dead',
      'These are not tried again. Fix what the last error names, then requeue them, or acknowledge those that should stay unsent.',
    ],
    failed: [
      'Failed',
      'Read the error in the run log, fix it, and run the job once by hand. If many failed together, look for what they share.',
    ],
    hung: [
      'Hung',
      'Find out whether the job is still running. If its process is gone, close the run; if it is only slow, raise the threshold.',
    ],
    repeating: [
      'Repeating',
      'Many attempts usually point to the sending account, not to the message. Check its login and quota first.',
    ],
    waiting: [
      'Waiting',
      'Check that a worker is running and the account is not paused. Held messages wait until someone requeues or cancels them.',
    ],
    missed: ['Missed', 'Check that whatever starts this job is switched on, and that the job reports under this name.'],
    refused: [
      'Refused',
      'Correct the address in the ERP, then requeue the message. Those who have it get no second copy.',
    ],
    bounced: [
      'Bounced',
      "The recipient's server returned the message. Confirm the address with the recipient, then requeue it.",
    ],
  },
  whatToDo: 'What to do first',
  cut: (shown, total) => `The first ${shown} of ${total} are listed.`,
};
