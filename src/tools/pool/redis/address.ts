// Where Redis is, and how its password is kept out of messages and of other processes.
import { isIP } from 'node:net';
import { ExecPlaceError } from '../../../../native/errors.js';

/** Gives `execplace worker` its URL, which on the command line would show in `ps`. */
export const URL_VARIABLE = 'EXECPLACE_REDIS_URL';

export interface RedisAddress {
  /** The host and the port, for messages. */
  readonly label: string;
  /** A function, so that inspecting the address shows no password. */
  connectionOptions(): {
    host: string;
    port: number;
    db: number;
    username: string;
    password: string;
    tls?: object;
  };
  /** Whether the text is the password, or has a URL with it. */
  isRevealedBy(text: string): boolean;
  /** For what Redis or its client has said. */
  withoutPassword(text: string): string;
}

/** A refusal never quotes the URL. */
export function parseAddress(text: unknown): RedisAddress {
  const url = typeof text === 'string' && URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !/^rediss?:$/.test(url.protocol) || !url.hostname)
    throw refusal('have the scheme redis or rediss, and a host');
  if (!/^\/?\d{0,5}$/.test(url.pathname) || url.search || url.hash)
    throw refusal("end with the host, the port or a database's number");
  const [username, password] = [unescaped(url.username), unescaped(url.password)];
  const host = url.hostname.replace(/^\[(.*)\]$/, '$1');
  const port = Number(url.port || 6379);
  // Hosted services find the database by the server name, which Node.js sends only if told to. An address is no name.
  const tls = isIP(host) ? {} : { servername: host };
  const spellings = password ? [url.password, password] : [];
  return {
    label: `${url.hostname}:${port}`,
    connectionOptions: () => ({
      host,
      port,
      db: Number(url.pathname.slice(1)),
      username,
      password,
      ...(url.protocol === 'rediss:' && { tls }),
    }),
    isRevealedBy: (other) =>
      spellings.some(
        (each) => other === each || other.includes(`:${each}@`) || other.includes(text as string),
      ),
    withoutPassword: (other) => spellings.reduce((rest, each) => rest.replaceAll(each, '***'), other),
  };
}

/** For a message that quotes a user's argument, which may be a URL or the start of one. */
export function withoutUrls(message: string): string {
  return message.replace(/rediss?:\/(.*@)?[^\s']*/gi, '<a Redis URL>');
}

function unescaped(part: string): string {
  try {
    return decodeURIComponent(part);
  } catch {
    throw refusal('have a % only where it starts an escape');
  }
}

function refusal(rule: string): ExecPlaceError {
  const hint = 'Special characters in a password must be percent-encoded';
  return new ExecPlaceError('INVALID_ARGUMENT', `The URL of Redis must ${rule}. ${hint}`);
}
