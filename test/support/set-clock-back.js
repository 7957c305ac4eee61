// Loaded into the service with --import. SIGUSR2 sets its wall clock back by an hour.
const { now } = Date;
let offset = 0;
Date.now = () => now() - offset;
process.on('SIGUSR2', () => {
  offset += 3_600_000;
});
