import type { Phrases } from './phrases.js';

export const pl: Phrases = {
  rules: {
    MAILQ_STUCK: { title: 'Kolejka poczty', counted: 'Wiadomości, które utknęły' },
    SKD_HEALTH: { title: 'Zadania automatyczne', counted: 'Nieudane lub zawieszone uruchomienia' },
    SEND_REPEAT: { title: 'Ponawiane próby', counted: 'Niewysłane wiadomości' },
    SKD_MISSED: { title: 'Pominięte zadania', counted: 'Nieuruchomione zadania' },
    MAIL_REFUSED: { title: 'Odrzucona poczta', counted: 'Wiadomości, które nie dotarły do wszystkich' },
  },
  subject: ({ title, counted }, date, total) => `[${title}] ${date} ${counted}: ${total}`,
  test: '[Test]',
  checkedAt: 'Czas sprawdzenia',
  thresholds: {
    stuckHours: 'Próg zalegania (godz.)',
    lookbackHours: 'Sprawdzany okres (godz.)',
    hungMinutes: 'Próg zawieszenia (min)',
    maxRepeat: 'Dopuszczalna liczba prób',
    waitingMinutes: 'Dopuszczalny czas oczekiwania (min)',
  },
  columns: {
    id: 'Id',
    condition: 'Sytuacja',
    to: 'Odbiorca',
    subject: 'Temat',
    retries: 'Ponowienia',
    repeat: 'Próby',
    createdAt: 'Utworzono',
    lastError: 'Ostatni błąd',
    method: 'Metoda',
    param1: 'Parametr 1',
    startedAt: 'Początek',
    endedAt: 'Koniec',
    status: 'Status',
    schedule: 'Harmonogram',
    cron: 'Cron',
    dueAt: 'Termin',
    lastRun: 'Ostatnie uruchomienie',
  },
  conditions: {
    orphan_lock: [
      'Osierocona blokada',
      'Żaden proces nie zwolnił wygasłej blokady, więc poczta zapewne w ogóle nie wychodzi. Otwórz /health i uruchom proces wysyłający; wiadomości wyjdą wtedy same.',
    ],
    stale: [
      'Zalega',
      'Sprawdź w konsoli, czy konto nie jest wstrzymane, i usuń przyczynę. Jeśli inna poczta wychodzi, przeczytaj ostatni błąd tych wiadomości.',
    ],
    dead: [
      'Porzucona',
      'Kolejnych prób nie będzie. Usuń przyczynę podaną w ostatnim błędzie i ponów wysyłkę albo oznacz jako przyjęte do wiadomości te, które mają pozostać niewysłane.',
    ],
    failed: [
      'Błąd',
      'Odczytaj błąd z dziennika uruchomień, usuń jego przyczynę i uruchom zadanie ręcznie. Jeśli zawiodło wiele zadań naraz, poszukaj wspólnej przyczyny.',
    ],
    hung: [
      'Zawieszone',
      'Ustal, czy zadanie nadal trwa. Jeśli jego procesu już nie ma, zamknij wpis; jeśli po prostu trwa długo, podnieś próg.',
    ],
    repeating: ['Ponawiana', 'Wiele prób oznacza zwykle kłopot z kontem nadawczym. Zacznij od jego hasła i limitów.'],
    waiting: [
      'Oczekuje',
      'Sprawdź, czy działa proces wysyłający i czy konto nie jest wstrzymane. Wiadomości zatrzymane czekają, aż ktoś je ponowi lub anuluje.',
    ],
    missed: [
      'Pominięte',
      'Sprawdź, czy mechanizm uruchamiający to zadanie jest włączony i czy zadanie zgłasza się pod tą nazwą.',
    ],
    refused: [
      'Odrzucona',
      'Popraw adres w systemie ERP i ponów wysyłkę. Kto dostał wiadomość, nie otrzyma jej drugi raz.',
    ],
    bounced: ['Zwrócona', 'Serwer odbiorcy zwrócił wiadomość. Potwierdź adres u odbiorcy i ponów wysyłkę.'],
  },
  whatToDo: 'Od czego zacząć',
  cut: (shown, total) => `Pokazano tylko początek listy: ${shown} z ${total}.`,
};
