export type Theme = 'system' | 'light' | 'dark';

const KEY = 'dogged.theme';

export const savedTheme = (): Theme => (localStorage.getItem(KEY) as Theme | null) ?? 'system';

export function applyTheme(theme: Theme): void {
  localStorage.setItem(KEY, theme);
  document.documentElement.dataset.theme = theme;
}
