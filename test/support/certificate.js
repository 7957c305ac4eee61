import { generate } from 'selfsigned';

/** A certificate that is its own authority: for loopback, or for the name given. */
export async function makeCertificate(name) {
  const altNames = name
    ? [{ type: 2, value: name }]
    : [
        { type: 2, value: 'localhost' },
        { type: 7, ip: '127.0.0.1' },
      ];
  const extensions = [
    { name: 'basicConstraints', cA: true },
    { name: 'subjectAltName', altNames },
  ];
  const { cert, private: key } = await generate([{ name: 'commonName', value: 'localhost' }], {
    keySize: 2048,
    algorithm: 'sha256',
    extensions,
  });
  return { cert, key };
}
