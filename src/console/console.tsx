import { render } from 'preact';

render(<h1>ERP Outbox</h1>, document.body);
