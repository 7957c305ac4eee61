import { readXlsx } from 'hucre/xlsx';

/** The rows of a workbook's first sheet, with numbers and dates as such. */
export const rowsOfXlsx = async (bytes) => (await readXlsx(new Uint8Array(bytes))).sheets[0].rows;
